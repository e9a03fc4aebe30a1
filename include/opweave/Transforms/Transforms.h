#pragma once

#include "opweave/Transforms/TargetPolicy.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

/// The graph passes, each described at the top of its file. lib/Compiler/Pipeline.cpp names and
/// orders them. They throw on failure.
namespace opweave {

/// The size of the workspace, which `planMemory` sets on the graph.
inline constexpr llvm::StringLiteral kWorkspaceBytes = "weave.workspace_bytes";
/// A sentence on a fusion, which says why its result goes to memory.
inline constexpr llvm::StringLiteral kBoundary = "weave.boundary";
inline constexpr int64_t kBufferAlignment = 64;

/// Emits an error for each node that it cannot lower, and then returns failure.
mlir::LogicalResult lowerFront(mlir::func::FuncOp graph);
void addGradients(mlir::func::FuncOp graph, std::span<const std::string> names);
/// Each of `layouts` is `NAME=TAG[:TYPE[:ROUNDING]]`.
void fixPorts(mlir::func::FuncOp graph, std::span<const std::string> layouts);
void splitSegments(mlir::func::FuncOp graph);
void simplify(mlir::func::FuncOp graph);
void foldConstants(mlir::func::FuncOp graph);
void foldScales(mlir::func::FuncOp graph);
void sinkViews(mlir::func::FuncOp graph);
void mergeSiblings(mlir::func::FuncOp graph);
void placePadding(mlir::func::FuncOp graph, const TargetPolicy &policy);
void fuseAttention(mlir::func::FuncOp graph, const TargetPolicy &policy);
void splitReductions(mlir::func::FuncOp graph);
void splitConcats(mlir::func::FuncOp graph);
/// Without `mergesOps`, each op that is more than a view has a kernel of its own.
void fuse(mlir::func::FuncOp graph, bool mergesOps);
void fuseOutputs(mlir::func::FuncOp graph);
void fuseShuffles(mlir::func::FuncOp graph);
void fuseDepthwise(mlir::func::FuncOp graph, const TargetPolicy &policy);
void fusePrologues(mlir::func::FuncOp graph, const TargetPolicy &policy);
void fusePooling(mlir::func::FuncOp graph);
/// `forced` applies to the tensors of its rank that convolutions read and write.
void assignLayouts(mlir::func::FuncOp graph, const TargetPolicy &policy,
                   const std::optional<Layout> &forced);
void planMemory(mlir::func::FuncOp graph, bool sharesBuffers);

} // namespace opweave
