#pragma once

#include "Random.h"
#include "opweave/Compiler/Compilation.h"
#include "opweave/Operators/Library.h"

namespace opweave::test {

using Sizes = std::vector<int64_t>;

/// What a test builds its graph with. The seed decides all choices, and an odd one allows symbols.
class ModelBuilder : public Random {
public:
  ModelBuilder(uint64_t seed, ops::Graph &graph, mlir::Block &body)
      : Random(seed), graph(graph), body(body), allowsSymbols(seed % 2 == 1) {}

  /// One of `choices`, or a symbol that takes one of them in each run. An input must use it.
  Dim size(const Sizes &choices);
  /// Arrives at run time, so no pass can fold it.
  ops::Tensor input(const Shape &shape, ElementType type = kFloat32);
  /// Usually a constant, and otherwise an input.
  ops::Tensor weights(const Shape &shape, ElementType type = kFloat32);
  ops::Tensor constant(const Shape &shape, ElementType type = kFloat32);

  ops::Graph &graph;
  /// The inputs of each run. With symbols, their shapes differ.
  std::array<std::vector<HostTensor>, 2> runs;

private:
  HostTensor sample(const Sizes &shape, ElementType type);

  mlir::Block &body;
  bool allowsSymbols;
  std::array<SymbolValues, 2> symbolValues;
};

/// Builds a graph, and returns its outputs.
using Recipe = std::function<std::vector<ops::Tensor>(ModelBuilder &)>;

struct TestModel {
  TestModel(const Recipe &recipe, uint64_t seed, const PipelineOptions &options);

  std::array<std::vector<HostTensor>, 2> runs;
  Compilation compilation;
};

/// This CPU, scheduled as for its own vectors, for NEON's and for AVX-512's. LLVM splits vectors
/// that are too wide, so all three run here. OPWEAVE_GPU=vulkan or cuda takes a GPU instead.
std::vector<cpu::Target> runnableTargets();

/// Checks that passes and kernels keep the interpreter's results for `count` graphs of `recipe`.
void expectKernelsMatchInterpreter(const Recipe &recipe, uint64_t count);

/// Whether a graph in kernels has what a test is about.
using Form = std::function<bool(mlir::func::FuncOp)>;

Form anyKernel(const std::function<bool(weave::FusionOp)> &predicate);

/// Checks graphs of `recipe` until `count` of them had `form`, which a good share must have. Each
/// is also compiled under one of the forced layouts, and with one of the rewrites turned off.
void expectFormMatchesInterpreter(const Recipe &recipe, const Form &form, uint64_t count);

/// Checks one graph under each forced layout, and with each rewrite turned off.
void expectEveryOptionMatchesInterpreter(const Recipe &recipe);

} // namespace opweave::test
