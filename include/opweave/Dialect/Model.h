#pragma once

#include "opweave/Dialect/WeaveTypes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

/// A model is a module with one function, whose arguments and results have names.
namespace opweave::weave {

inline constexpr llvm::StringLiteral kPortName = "weave.name";
/// The kind of node that a weight's location names.
inline constexpr llvm::StringLiteral kWeight = "weight";

struct Port {
  std::string name;
  /// Null for an output that has not been lowered.
  TensorType type;
};

mlir::func::FuncOp graphOf(mlir::ModuleOp model);
std::vector<Port> inputsOf(mlir::func::FuncOp graph);
std::vector<Port> outputsOf(mlir::func::FuncOp graph);
mlir::DictionaryAttr portAttributes(mlir::MLIRContext *context, const std::string &name);

/// The graphs that hold kernels: those of its segments, or with no control flow the graph itself.
std::vector<mlir::func::FuncOp> segmentsOf(mlir::func::FuncOp graph);
/// The model's function, given it or one of its segments.
mlir::func::FuncOp wholeGraphOf(mlir::func::FuncOp segment);
/// The symbols that `measure` ops define, in order.
std::vector<std::string> measuredSymbolsOf(mlir::func::FuncOp graph);

/// Erases every op whose results nothing needs, and frees the blobs of erased constants.
void eraseUnused(mlir::func::FuncOp graph);

/// The location of a node of the model file. Messages and profiles show it.
mlir::Location nodeLocation(mlir::MLIRContext *context, llvm::StringRef op, llvm::StringRef name);
std::optional<std::string> weightName(mlir::Location location);
/// Such as "Conv 'stem', Relu 'act'". Empty if `location` names no node.
std::string describeNodes(mlir::Location location);

} // namespace opweave::weave
