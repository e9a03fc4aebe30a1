#pragma once

#include "Kernel.h"

namespace opweave::cpu {

/// A planned graph's kernels. Equal fusions share one.
struct Program {
  struct Segment {
    mlir::func::FuncOp graph;
    size_t firstLaunch, endLaunch;
    /// Each condition that must not be negative, and the message if it is.
    std::vector<std::pair<Dim, std::string>> requirements;
  };

  Program(mlir::func::FuncOp graph, const Target &target);

  mlir::func::FuncOp graph;
  /// The symbols of the inputs' shapes, and then those that are measured.
  std::vector<std::string> symbols;
  std::vector<Kernel> kernels;
  /// In order: each fusion, and the position of its kernel.
  std::vector<std::pair<weave::FusionOp, size_t>> launches;
  /// Without control flow there is one, the whole graph.
  std::vector<Segment> segments;
};

/// The sizes that the runtime needs for one graph, as a function of the symbols.
class SizeTable {
public:
  SizeTable(const Program &program, mlir::func::FuncOp graph) : program(program), graph(graph) {}

  /// The code of an `artifact::Size`.
  int64_t encode(const Dim &size);
  size_t count() const { return program.symbols.size() + sizes.size(); }
  /// A function with the signature of `artifact::ComputeSizes`.
  mlir::OwningOpRef<mlir::ModuleOp> emitFunction(const std::string &symbol) const;

private:
  const Program &program;
  mlir::func::FuncOp graph;
  std::vector<Dim> sizes;
  llvm::StringMap<size_t> positions;
};

/// The weights of an artifact, in order of first use.
struct Weights {
  explicit Weights(const Program &program);

  llvm::MapVector<mlir::ElementsAttr, int64_t> offsets;
  int64_t bytes = 0;
};

} // namespace opweave::cpu
