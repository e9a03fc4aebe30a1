#pragma once

#include "Arena.h"
#include "Executor.h"

namespace opweave::runtime {

/// What a context has on its GPU for all shapes.
struct Site {
  const opweave_model &model;
  Device &gpu;
  const Resident &resident;
  /// An int32 for each launch. They are in host memory, so that a run need not copy them.
  std::unique_ptr<Memory> faults;
  Arena arena;
};

/// The commands for one set of sizes and bindings, and where its tensors are.
class Recording {
public:
  Recording(const Site &site, const Job &job);

  bool isFor(const Job &other) const;
  /// Places the tensors in the arena, which must fit `extents`, and records all launches.
  void recordAll();
  /// Launches [begin, end). A segment's first sends the inputs, and its last receives the outputs.
  std::unique_ptr<Commands> record(size_t begin, size_t end) const;

  Arena::Extents extents;
  std::vector<uint64_t> inputAddresses, outputAddresses;
  /// The arguments of the launches that have too many to pass. They are sent before the inputs.
  std::vector<uint64_t> indirectWords;
  std::unique_ptr<Commands> commands;

private:
  std::vector<uint64_t> wordsOf(size_t launch) const;
  size_t indirectWordCount(const artifact::Launch &launch) const;

  const Site &site;
  const artifact::Descriptor &descriptor;
  /// Its pointers to the host's memory are stale.
  const Job job;
  /// What each launch passes.
  std::vector<std::vector<uint64_t>> arguments;
};

} // namespace opweave::runtime
