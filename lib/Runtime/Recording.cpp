#include "Recording.h"

#include <algorithm>

namespace opweave::runtime {
namespace {

/// A warp's 32 floats, so that its accesses touch as few cache lines as they can.
constexpr size_t kTensorAlignment = 128;
/// Both APIs allow this many rows of workgroups.
constexpr int64_t kMaxGridHeight = 65535;

/// Puts those that are not bound one after another from `start`, and returns where they end.
uint64_t place(std::span<const Operand> operands, uint64_t start,
               std::vector<uint64_t> &addresses) {
  addresses.clear();
  for (const Operand &operand : operands) {
    addresses.push_back(operand.binding.address ? operand.binding.address : start);
    if (!operand.binding.address)
      start += roundUp(operand.bytes, kTensorAlignment);
  }
  return start;
}

} // namespace

Recording::Recording(const Site &site, const Job &job)
    : site(site), descriptor(*site.model.descriptor), job(job) {
  size_t words = 0;
  for (size_t i = job.segment->firstLaunch; i < job.segment->endLaunch; ++i)
    words += indirectWordCount(descriptor.launches.data[i]);
  indirectWords.resize(roundUp(words, kTensorAlignment / sizeof(uint64_t)));
  extents = {place(job.inputs, std::span(indirectWords).size_bytes(), inputAddresses),
             place(job.outputs, 0, outputAddresses),
             static_cast<size_t>(job.segment->workspaceBytes.in(job.sizes.data()))};
}

bool Recording::isFor(const Job &other) const {
  auto address = [](const Operand &operand) { return operand.binding.address; };
  return job.segment == other.segment && job.sizes == other.sizes &&
         !job.profile == !other.profile &&
         std::ranges::equal(job.inputs, other.inputs, {}, address, address) &&
         std::ranges::equal(job.outputs, other.outputs, {}, address, address);
}

size_t Recording::indirectWordCount(const artifact::Launch &launch) const {
  size_t count = 1 + launch.buffers.size + descriptor.symbols.size;
  // An even count keeps the next launch's words aligned.
  return count > artifact::maxDirectWords(site.model.program->api) ? roundUp(count, 2) : 0;
}

std::vector<uint64_t> Recording::wordsOf(size_t launch) const {
  std::vector<uint64_t> words{site.faults->address + launch * sizeof(int32_t)};
  for (const artifact::Buffer &buffer : descriptor.launches.data[launch].buffers.entries()) {
    int64_t position = buffer.position.in(job.sizes.data());
    if (buffer.space == artifact::Space::Workspace)
      words.push_back(site.arena.workspaceAddress() + position);
    else if (buffer.space == artifact::Space::Weights)
      words.push_back(site.resident.weights->address + position);
    else
      words.push_back(
          (buffer.space == artifact::Space::Input ? inputAddresses : outputAddresses)[position]);
  }
  words.insert(words.end(), job.sizes.begin(), job.sizes.begin() + descriptor.symbols.size);
  return words;
}

void Recording::recordAll() {
  uint64_t sent = site.arena.sentAddress();
  place(job.inputs, sent + std::span(indirectWords).size_bytes(), inputAddresses);
  place(job.outputs, site.arena.receivedAddress(), outputAddresses);
  arguments.clear();
  size_t next = 0;
  for (size_t i = job.segment->firstLaunch; i < job.segment->endLaunch; ++i) {
    std::vector<uint64_t> words = wordsOf(i);
    if (size_t count = indirectWordCount(descriptor.launches.data[i])) {
      std::ranges::copy(words, &indirectWords[next]);
      words = {sent + next * sizeof(uint64_t)};
      next += count;
    }
    arguments.push_back(std::move(words));
  }
  commands = record(job.segment->firstLaunch, job.segment->endLaunch);
}

std::unique_ptr<Commands> Recording::record(size_t begin, size_t end) const {
  std::unique_ptr<Commands> result = site.gpu.record(job.profile ? end - begin + 1 : 0);
  if (begin == job.segment->firstLaunch)
    site.arena.recordSending(*result, extents.sent);
  if (job.profile)
    result->mark();
  for (size_t i = begin; i < end; ++i) {
    const artifact::Launch &launch = descriptor.launches.data[i];
    int64_t tasks = launch.tasks.in(job.sizes.data());
    if (tasks > artifact::kGridWidth * kMaxGridHeight)
      refuseArgument(std::string(launch.sourceNodes) + ": it needs " + std::to_string(tasks) +
                     " workgroups, more than a launch can have; use smaller inputs");
    if (tasks > 0)
      result->launch(*site.resident.kernels[site.model.program->kernelOfLaunch.data[i]],
                     std::min(tasks, artifact::kGridWidth), (tasks - 1) / artifact::kGridWidth + 1,
                     arguments[i - job.segment->firstLaunch]);
    if (job.profile)
      result->mark();
  }
  if (end == job.segment->endLaunch)
    site.arena.recordReceiving(*result, extents.received);
  result->finish();
  return result;
}

} // namespace opweave::runtime
