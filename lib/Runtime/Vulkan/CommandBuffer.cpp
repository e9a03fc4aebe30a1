// Records steps in a Vulkan command buffer, with a barrier before each.
#include "../Failure.h"
#include "VulkanDevice.h"

namespace opweave::runtime::vulkan {
namespace {

constexpr VkPipelineStageFlags kWorkStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;

class CommandBuffer final : public Commands {
public:
  explicit CommandBuffer(VulkanDevice &gpu) : gpu(gpu) {}
  ~CommandBuffer() override {
    vk().DestroyCommandPool(gpu.handle, pool, nullptr);
    vk().DestroyQueryPool(gpu.handle, queries, nullptr);
    vk().DestroyFence(gpu.handle, fence, nullptr);
  }

  /// Not the constructor, so that a failure frees what was made.
  void begin(uint32_t marks) {
    VkFenceCreateInfo fenceInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(vk().CreateFence(gpu.handle, &fenceInfo, nullptr, &fence), "make a fence");
    // A pool of its own, since threads cannot share one.
    VkCommandPoolCreateInfo poolInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = *gpu.abilities.computeFamily};
    check(vk().CreateCommandPool(gpu.handle, &poolInfo, nullptr, &pool), "make a command pool");
    VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                     VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    check(vk().AllocateCommandBuffers(gpu.handle, &info, &handle), "make a command buffer");
    VkCommandBufferBeginInfo beginInfo{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vk().BeginCommandBuffer(handle, &beginInfo), "record commands");
    if (marks == 0)
      return;
    if (gpu.abilities.timestampBits == 0)
      throw Failure(OPWEAVE_NO_DEVICE, gpu.label() + " has no timestamps; run without a profile");
    VkQueryPoolCreateInfo queryInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                    .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                    .queryCount = marks};
    check(vk().CreateQueryPool(gpu.handle, &queryInfo, nullptr, &queries), "make timestamps");
    vk().CmdResetQueryPool(handle, queries, 0, marks);
  }

  void copy(uint64_t to, uint64_t from, size_t bytes) override {
    VulkanDevice::Location source = gpu.locate(from, bytes), target = gpu.locate(to, bytes);
    VkBufferCopy region{source.offset, target.offset, bytes};
    awaitWrites(VK_PIPELINE_STAGE_TRANSFER_BIT,
                VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
    vk().CmdCopyBuffer(handle, source.buffer, target.buffer, 1, &region);
  }

  void launch(const Kernel &kernel, uint32_t width, uint32_t height,
              std::span<const uint64_t> words) override {
    awaitWrites(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
    vk().CmdBindPipeline(handle, VK_PIPELINE_BIND_POINT_COMPUTE,
                         static_cast<const Pipeline &>(kernel).handle);
    vk().CmdPushConstants(handle, gpu.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, words.size_bytes(),
                          words.data());
    vk().CmdDispatch(handle, width, height, 1);
  }

  void mark() override {
    vk().CmdWriteTimestamp(handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, ticks.size());
    ticks.push_back(0);
  }

  void finish() override {
    awaitWrites(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    check(vk().EndCommandBuffer(handle), "record commands");
  }

  void run() override {
    check(vk().ResetFences(gpu.handle, 1, &fence), "reset a fence");
    gpu.submit(handle, fence);
    check(vk().WaitForFences(gpu.handle, 1, &fence, VK_TRUE, UINT64_MAX), "finish a run");
    if (queries)
      check(vk().GetQueryPoolResults(gpu.handle, queries, 0, ticks.size(),
                                     std::span(ticks).size_bytes(), ticks.data(), sizeof(uint64_t),
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "read timestamps");
  }

  double secondsAfter(size_t mark) override {
    // The counter may have wrapped.
    uint64_t passed =
        (ticks[mark + 1] - ticks[mark]) & UINT64_MAX >> (64 - gpu.abilities.timestampBits);
    return static_cast<double>(passed) * gpu.abilities.v10.limits.timestampPeriod * 1e-9;
  }

private:
  /// Also those of earlier submissions, such as the upload of the weights.
  void awaitWrites(VkPipelineStageFlags stage, VkAccessFlags access) {
    VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                            VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, access};
    vk().CmdPipelineBarrier(handle, kWorkStages, stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  }

  VulkanDevice &gpu;
  VkFence fence = VK_NULL_HANDLE;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkCommandBuffer handle = VK_NULL_HANDLE;
  VkQueryPool queries = VK_NULL_HANDLE;
  std::vector<uint64_t> ticks;
};

} // namespace

std::unique_ptr<Commands> VulkanDevice::record(size_t marks) {
  auto commands = std::make_unique<CommandBuffer>(*this);
  commands->begin(marks);
  return commands;
}

} // namespace opweave::runtime::vulkan
