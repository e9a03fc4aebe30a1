#pragma once

#include "opweave/Compiler/Compilation.h"

namespace opweave {

struct Reduction {
  /// An ONNX file with no external data.
  std::string model;
  std::vector<NamedTensor> inputs;
  /// Such as "Conv 'stem'".
  std::vector<std::string> nodes;
  size_t formerNodeCount = 0;
  /// How the model fails.
  std::string symptom;
};

/// Whether a model gives the right results for these inputs. It may also throw or crash.
using ModelCheck = std::function<bool(Compilation &, std::span<const HostTensor>)>;

/// Finds a part of the ONNX file `path` that fails `check` as the whole does, and of which no node
/// can be left out. Returns nothing if the whole passes. `shapes` has the inputs' shapes with their
/// open sizes. All checks run in copies of the process, which must have only one thread.
std::optional<Reduction> reduceModel(const std::string &path, const CompileOptions &options,
                                     std::span<const NamedTensor> inputs,
                                     std::span<const Shape> shapes, const ModelCheck &check);

} // namespace opweave
