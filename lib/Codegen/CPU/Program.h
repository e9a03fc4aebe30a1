#pragma once

#include "Kernel.h"

namespace opweave::cpu {

/// A planned graph's kernels. Equal fusions share one.
struct Program {
  Program(mlir::func::FuncOp graph, const Target &target);

  mlir::func::FuncOp graph;
  /// The symbols of the inputs' shapes.
  std::vector<std::string> symbols;
  std::vector<Kernel> kernels;
  /// In order: each fusion, and the position of its kernel.
  std::vector<std::pair<weave::FusionOp, size_t>> launches;
  /// Each condition that must not be negative, and the message if it is.
  std::vector<std::pair<Dim, std::string>> requirements;
};

/// The sizes that the runtime needs, as a function of the symbols.
class SizeTable {
public:
  explicit SizeTable(const Program &program) : program(program) {}

  /// The code of an `artifact::Size`.
  int64_t encode(const Dim &size);
  size_t count() const { return program.symbols.size() + sizes.size(); }
  /// A function with the signature of `artifact::ComputeSizes`.
  mlir::OwningOpRef<mlir::ModuleOp> emitFunction(const std::string &symbol) const;

private:
  const Program &program;
  std::vector<Dim> sizes;
  llvm::StringMap<size_t> positions;
};

/// The weights of an artifact, in order of first use.
struct Weights {
  explicit Weights(const Program &program);
  /// Frees each blob once it is written.
  void write(llvm::raw_ostream &stream);

  llvm::MapVector<mlir::ElementsAttr, int64_t> offsets;
  int64_t bytes = 0;
};

} // namespace opweave::cpu
