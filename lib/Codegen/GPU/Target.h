#pragma once

#include "opweave/Codegen/Device.h"

namespace opweave::gpu {

enum class Precision : uint8_t { F32, Tf32, F16, Bf16 };

/// What the cost models know about a GPU.
struct Target final : codegen::Device {
  bool isCuda() const { return api == artifact::Api::Cuda; }

  // Policy.cpp
  int64_t lanesOf(ElementType type) const override;
  Layout weightsLayout(mlir::Operation *contraction) const override;
  double costOf(const Walk &walk) const override;
  double costOfReorder(weave::TensorType type) const override;
  bool padsInKernel(weave::ConvOp) const override { return true; }
  bool paysToStage(weave::FusionOp producer, weave::FusionOp reader) const override;
  bool paysToTile(const weave::Attention &attention) const override;

  // Kernel.cpp
  codegen::Kernel emitKernel(weave::FusionOp fusion, const std::string &symbol,
                             std::span<const std::string> symbols) const override;

  // Target.cpp
  void loadDialects(mlir::MLIRContext &context) const override;
  Code compile(codegen::Kernel &kernel) const override;
  std::string list(codegen::Kernel &kernel, cpu::Listing listing) const override;

  /// For one workgroup.
  int64_t sharedBytes = 0;
  /// Multiprocessors, or compute units.
  int64_t cores = 0;
  Precision precision = Precision::F32;
};

} // namespace opweave::gpu
