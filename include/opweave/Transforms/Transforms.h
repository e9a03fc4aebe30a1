#pragma once

#include "opweave/Transforms/LayoutPolicy.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

/// The graph passes, each described at the top of its file. lib/Compiler/Pipeline.cpp names and
/// orders them. They throw on failure.
namespace opweave {

/// The size of the workspace, which `planMemory` sets on the graph.
inline constexpr llvm::StringLiteral kWorkspaceBytes = "weave.workspace_bytes";
inline constexpr int64_t kBufferAlignment = 64;

/// Emits an error for each node that it cannot lower, and then returns failure.
mlir::LogicalResult lowerFront(mlir::func::FuncOp graph);
void addGradients(mlir::func::FuncOp graph, std::span<const std::string> names);
/// Each of `layouts` is `NAME=TAG[:TYPE[:ROUNDING]]`.
void fixPorts(mlir::func::FuncOp graph, std::span<const std::string> layouts);
void simplify(mlir::func::FuncOp graph);
void foldConstants(mlir::func::FuncOp graph);
void foldScales(mlir::func::FuncOp graph);
void placePadding(mlir::func::FuncOp graph, const LayoutPolicy &policy);
void fuse(mlir::func::FuncOp graph);
void assignLayouts(mlir::func::FuncOp graph, const LayoutPolicy &policy);
void planMemory(mlir::func::FuncOp graph);

} // namespace opweave
