// Runs a model on a GPU: copies the inputs in, and replays the commands recorded for their shapes.
#include "Pages.h"
#include "Recording.h"

#include <algorithm>
#include <list>

namespace opweave::runtime {
namespace {

/// For each segment.
constexpr size_t kCachedRecordings = 8;

bool overlap(const Operand &a, const Operand &b) {
  return a.binding.address && b.binding.address &&
         std::max(a.binding.address, b.binding.address) <
             std::min(a.binding.address + a.bytes, b.binding.address + b.bytes);
}

class GpuExecutor final : public Executor {
public:
  GpuExecutor(const opweave_model &model, Device &gpu)
      : descriptor(*model.descriptor),
        site{model, gpu, model.residentOn(gpu),
             gpu.allocate(descriptor.launches.size * sizeof(int32_t), Place::Host, "the faults"),
             Arena(gpu)},
        faults(reinterpret_cast<int32_t *>(site.faults->host), descriptor.launches.size) {}

  void run(Job &job) override {
    // The inputs may lie in it.
    std::unique_ptr<Memory> outgrown;
    const Recording &recording = recordingFor(job, outgrown);

    size_t first = job.segment->firstLaunch, end = job.segment->endLaunch;
    std::ranges::fill(faults.subspan(first, end - first), 0);
    std::ranges::copy(recording.indirectWords,
                      reinterpret_cast<uint64_t *>(site.arena.hostSide(site.arena.sentAddress())));
    for (size_t i = 0; i < job.inputs.size(); ++i)
      if (const Operand &input = job.inputs[i]; !input.binding.address)
        std::copy_n(input.data, input.bytes, site.arena.hostSide(recording.inputAddresses[i]));

    if (job.observer)
      for (size_t i = first; i < end; ++i) {
        execute(*recording.record(i, i + 1), i, i + 1, job);
        observe(recording, i, job);
      }
    else
      execute(*recording.commands, first, end, job);

    for (size_t i = 0; i < job.outputs.size(); ++i)
      job.outputs[i].data = job.outputs[i].binding.address
                                ? nullptr
                                : site.arena.hostSide(recording.outputAddresses[i]);
  }

  std::span<char> workspace() const override { return site.arena.workspace(); }
  size_t threads() const override { return 1; }
  const opweave_device &device() const override { return site.gpu.description; }

  /// At each run, since the caller may have freed the memory.
  void checkBindings(std::span<const Operand> inputs,
                     std::span<const Operand> outputs) const override {
    auto check = [&](const char *role, const opweave_port &port, const Operand &operand,
                     bool overlaps) {
      auto refuse = [&](const std::string &why) {
        refuseArgument(std::string(role) + " '" + port.name + "' " + why);
      };
      if (!operand.binding.address || operand.bytes == 0)
        return;
      if (operand.bytes > operand.binding.bytes)
        refuse("needs " + std::to_string(operand.bytes) + " bytes, and is bound to " +
               std::to_string(operand.binding.bytes) + "; bind more memory");
      if (!site.gpu.holds(operand.binding.address, operand.bytes))
        refuse("is bound to memory that is not on " + site.gpu.label() +
               "; allocate it there, and keep it while it is bound");
      if (overlaps)
        refuse("overlaps another bound tensor; give it memory of its own");
    };
    for (size_t i = 0; i < inputs.size(); ++i)
      check("input", descriptor.inputs.data[i], inputs[i], false);
    for (size_t i = 0; i < outputs.size(); ++i) {
      auto overlaps = [&](const Operand &other) { return overlap(outputs[i], other); };
      check("output", descriptor.outputs.data[i], outputs[i],
            std::ranges::any_of(inputs, overlaps) ||
                std::ranges::any_of(outputs.first(i), overlaps));
    }
  }

private:
  const Recording &recordingFor(const Job &job, std::unique_ptr<Memory> &outgrown) {
    auto found = std::ranges::find_if(recordings, [&](auto &each) { return each.isFor(job); });
    if (found != recordings.end()) {
      recordings.splice(recordings.begin(), recordings, found);
      return recordings.front();
    }
    if (recordings.size() == kCachedRecordings * std::max<size_t>(descriptor.segments.size, 1))
      recordings.pop_back();
    // Those that lack commands stay out of the cache, so that a failure loses them.
    std::list<Recording> pending;
    const Arena::Extents &needed = pending.emplace_back(site, job).extents;
    if (!site.arena.fits(needed)) {
      pending.splice(pending.end(), recordings);
      for (Recording &each : pending)
        each.commands.reset();
      outgrown = site.arena.grow(needed);
      pending.remove_if([&](const Recording &each) { return !site.arena.fits(each.extents); });
    }
    for (Recording &each : pending)
      each.recordAll();
    recordings.splice(recordings.begin(), pending);
    return recordings.front();
  }

  /// `commands` holds launches [begin, end).
  void execute(Commands &commands, size_t begin, size_t end, const Job &job) const {
    commands.run();
    for (size_t i = begin; i < end; ++i) {
      const artifact::Launch &launch = descriptor.launches.data[i];
      if (faults[i] != 0)
        reportFault(launch);
      if (job.profile)
        job.addToProfile(i, launch, commands.secondsAfter(i - begin));
    }
  }

  /// An artifact does not give a buffer's size, so the whole workspace is fetched.
  void observe(const Recording &recording, size_t launch, const Job &job) const {
    std::list<Pages> copies;
    auto fetch = [&](uint64_t address, size_t bytes) {
      copies.emplace_back().reserve(bytes);
      site.gpu.read(address, {copies.back().data(), bytes});
      return copies.back().data();
    };
    const char *workspace = fetch(site.arena.workspaceAddress(), recording.extents.workspace);
    std::vector<const void *> buffers;
    for (const artifact::Buffer &buffer : descriptor.launches.data[launch].buffers.entries()) {
      int64_t position = buffer.position.in(job.sizes.data());
      if (buffer.space == artifact::Space::Workspace)
        buffers.push_back(workspace + position);
      else if (buffer.space == artifact::Space::Weights)
        buffers.push_back(descriptor.weights.data + position);
      else if (buffer.space == artifact::Space::Input)
        buffers.push_back(fetch(recording.inputAddresses[position], job.inputs[position].bytes));
      else
        buffers.push_back(fetch(recording.outputAddresses[position], job.outputs[position].bytes));
    }
    job.observer(job.observerData, launch, buffers.data(), buffers.size());
  }

  const artifact::Descriptor &descriptor;
  Site site;
  std::span<int32_t> faults;
  /// The most recently used first.
  std::list<Recording> recordings;
};

} // namespace

std::unique_ptr<Executor> makeGpuExecutor(const opweave_model &model, Device &gpu) {
  return std::make_unique<GpuExecutor>(model, gpu);
}

} // namespace opweave::runtime
