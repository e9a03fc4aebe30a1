#pragma once

#include "opweave/Report/Roofline.h"
#include "opweave/Report/Sizes.h"
#include "opweave/runtime.h"

namespace opweave {
class Compilation;
} // namespace opweave

/// What the compiler made of a model, as plain data with every size a number.
namespace opweave::facts {

struct Port {
  std::string name, type;
  /// As declared, such as "batch", and then in numbers.
  std::vector<std::string> sizeNames;
  std::vector<int64_t> shape;
};

enum class Space : uint8_t { Input, Output, Weights, Workspace };

/// The addresses that a tensor's elements take: `run` bytes every `pitch`, within `span`.
struct Footprint {
  int64_t offset = 0, span = 0, run = 1, pitch = 1;

  bool isDense() const { return run == pitch; }
  int64_t bytes() const { return span / pitch * run + span % pitch; }
};

/// A value that crosses a kernel's boundary.
struct Tensor {
  std::string type;
  std::vector<int64_t> shape;
  /// A tag such as "acdb".
  std::string layout;
  Space space;
  /// Its offset counts only in the workspace.
  Footprint footprint;
  /// The first and the last kernel during which it is needed. An alias that only other aliases
  /// read may have none.
  int64_t first = 0, last = 0;
};

/// A fusion. Its operands and results are positions in `Graph::tensors`.
struct Group {
  std::vector<std::string> nodes;
  /// Its core ops in order, such as "conv" and "max".
  std::vector<std::string> ops;
  std::vector<size_t> operands, results;
  /// What each of its contractions multiplies: "int8" for bytes of either sign, or else the type of
  /// the weights.
  std::vector<std::string> products;
  bool onlyMovesData = false;
  /// Why its result goes to memory, if the compiler said.
  std::string boundary;
};

/// What an artifact does not keep.
struct Graph {
  std::vector<Tensor> tensors;
  /// The tensor of each of the model's ports.
  std::vector<size_t> inputs, outputs;
  /// One for each kernel.
  std::vector<Group> kernels;
  /// Fusions that run no kernel.
  std::vector<Group> aliases;
  /// The model's nodes that no fusion names.
  std::vector<std::string> removedNodes;
  /// For each kernel, the bytes of the workspace that hold a tensor that is still needed.
  std::vector<int64_t> liveBytes;
};

/// One launch.
struct Kernel {
  std::string symbol, schedule, nodes;
  int64_t flops, bytes;
  std::optional<double> measuredMilliseconds;
};

struct Model {
  std::string name, cpu;
  Sizes sizes;
  std::vector<Port> inputs, outputs;
  std::vector<Kernel> kernels;
  int64_t workspaceBytes = 0, weightBytes = 0;
  Roofline roofline;
  std::optional<Graph> graph;
  std::vector<std::string> nativeOperators;

  int64_t flops() const;
  int64_t bytes() const;
  double estimatedMilliseconds() const;
  /// Needs `graph`.
  int64_t peakLiveBytes() const;
};

/// Takes a model as it was read, and plans it. Then, with its ports final, `chooseSizes` gives a
/// value for each open size.
Model ofModel(const std::string &name, Compilation &compilation,
              const std::function<Sizes()> &chooseSizes);
Model ofArtifact(const std::string &name, const opweave_model *artifact, const Sizes &sizes);

std::string toText(const Model &model);
/// In ASCII, with bytes that are not UTF-8 replaced. A negative `indent` gives one line.
std::string toJson(const Model &model, int indent);

} // namespace opweave::facts
