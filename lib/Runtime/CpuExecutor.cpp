// Launches kernels on the thread pool.
#include "Devices.h"
#include "Executor.h"
#include "Pages.h"
#include "ThreadPool.h"

#include <algorithm>
#include <array>
#include <chrono>

namespace opweave::runtime {
namespace {

/// A thread joins a kernel only for this many operations and bytes: a few microseconds of work.
constexpr int64_t kWorkPerThread = 100'000;
constexpr int64_t kBytesAsWork = 3;
constexpr size_t kOutputAlignment = 64;

class CpuExecutor final : public Executor {
public:
  CpuExecutor(const opweave_model &model, size_t threads)
      : descriptor(*model.descriptor), threadCount(std::min(threads == 0 ? SIZE_MAX : threads,
                                                            ThreadPool::instance().capacity())) {}

  void run(Job &job) override {
    scratch.reserve(job.segment->workspaceBytes.in(job.sizes.data()));
    if (!job.hasOutputMemory)
      placeOutputs(job);

    using Clock = std::chrono::steady_clock;
    for (size_t i = job.segment->firstLaunch; i < job.segment->endLaunch; ++i) {
      Clock::time_point start = job.profile ? Clock::now() : Clock::time_point();
      launch(descriptor.launches.data[i], job);
      if (job.profile)
        job.addToProfile(i, descriptor.launches.data[i],
                         std::chrono::duration<double>(Clock::now() - start).count());
      if (job.observer)
        job.observer(job.observerData, i, buffers.data(), buffers.size());
    }
  }

  std::span<char> workspace() const override { return {scratch.data(), scratch.size()}; }
  size_t threads() const override { return threadCount; }
  const opweave_device &device() const override { return describeDevices(kCpuTarget).front(); }

private:
  void placeOutputs(Job &job) {
    bool readsFirstBlock = std::ranges::any_of(
        job.inputs, [&](const Operand &input) { return results[0].contains(input.data); });
    Pages &block = results[readsFirstBlock ? 1 : 0];
    size_t bytes = 0;
    for (const Operand &output : job.outputs)
      bytes += roundUp(output.bytes, kOutputAlignment);
    block.reserve(bytes);
    char *next = block.data();
    for (Operand &output : job.outputs) {
      output.data = next;
      next += roundUp(output.bytes, kOutputAlignment);
    }
  }

  void launch(const artifact::Launch &launch, const Job &job) {
    const int64_t *sizes = job.sizes.data();
    buffers.clear();
    for (const artifact::Buffer &buffer : launch.buffers.entries()) {
      int64_t position = buffer.position.in(sizes);
      if (buffer.space == artifact::Space::Workspace)
        buffers.push_back(scratch.data() + position);
      else if (buffer.space == artifact::Space::Weights)
        buffers.push_back(const_cast<char *>(descriptor.weights.data) + position);
      else
        buffers.push_back(
            (buffer.space == artifact::Space::Input ? job.inputs : job.outputs)[position].data);
    }
    struct Call {
      artifact::Kernel kernel;
      void *const *buffers;
      const int64_t *sizes;
      std::atomic<bool> faulted;
    } call{launch.kernel, buffers.data(), sizes, false};
    auto runTasks = [](void *argument, int64_t begin, int64_t end) {
      auto &call = *static_cast<Call *>(argument);
      if (call.kernel(call.buffers, call.sizes, begin, end) != 0)
        call.faulted = true;
    };
    int64_t work = launch.flops.in(sizes) + kBytesAsWork * launch.bytes.in(sizes);
    ThreadPool::instance().run({runTasks, &call, launch.tasks.in(sizes)},
                               std::min<size_t>(threadCount, work / kWorkPerThread));
    if (call.faulted)
      reportFault(launch);
  }

  const artifact::Descriptor &descriptor;
  const size_t threadCount;
  Pages scratch;
  /// The second is used when a run's inputs lie in the first.
  std::array<Pages, 2> results;
  std::vector<void *> buffers;
};

} // namespace

std::unique_ptr<Executor> makeCpuExecutor(const opweave_model &model, size_t threads) {
  return std::make_unique<CpuExecutor>(model, threads);
}

} // namespace opweave::runtime
