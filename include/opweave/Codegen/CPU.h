#pragma once

#include "opweave/Transforms/TargetPolicy.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace opweave::codegen {
class Device;
} // namespace opweave::codegen

namespace opweave::cpu {

/// What the cost models know about a CPU.
struct Target final : TargetPolicy {
  /// `name` is LLVM's, such as "haswell", or "native" for this machine.
  static Target named(const std::string &name);

  /// Narrow types take as many lanes as float32, so that one loop serves all types in a kernel.
  int64_t lanesOf(ElementType type) const override {
    return vectorBytes / std::max<int64_t>(type.bytes, 4);
  }
  Layout weightsLayout(mlir::Operation *contraction) const override;
  double costOf(const Walk &walk) const override;
  double costOfReorder(weave::TensorType type) const override;
  bool padsInKernel(weave::ConvOp conv) const override;
  bool paysToStage(weave::FusionOp producer, weave::FusionOp reader) const override;
  bool paysToTile(const weave::Attention &attention) const override;

  bool has(llvm::StringRef feature) const { return llvm::is_contained(features, feature); }
  /// That of the device, if there is one.
  const TargetPolicy &policy() const;

  /// The GPU that runs the kernels, or null if this CPU does.
  std::shared_ptr<const codegen::Device> device;
  std::string name, triple;
  /// The only extensions that the code may use. The runtime checks each.
  std::vector<std::string> features;
  int64_t vectorBytes = 16, vectorRegisters = 16;
  /// How many rows can each keep a pointer in a register.
  int64_t rowPointers = 6;
  int64_t fmaPipes = 2, fmaLatency = 4, loadsPerCycle = 2;
  /// Pipes that add vectors of floats while all the FMA pipes are busy.
  int64_t addPipes = 0;
  int64_t level1Bytes = 32 << 10, level2Bytes = 512 << 10;
  /// Whether contractions must multiply and add just what their definitions say.
  bool hasStrictMath = false;
  /// What float32 contractions may round their operands to.
  ElementType precision = kFloat32;
};

enum class Listing : uint8_t { Kernels, Llvm, Assembly };

/// Called as each distinct kernel is done, from any thread but never from two at once.
using Progress = std::function<void(size_t done, size_t total)>;

/// Both take a graph whose memory is planned.
std::string listKernels(mlir::func::FuncOp graph, const Target &target, Listing listing);
/// Frees the graph's weights as it writes them.
void writeArtifact(mlir::func::FuncOp graph, const Target &target, const std::string &path,
                   const Progress &progress);

/// Registers what kernels are written in.
void registerDialects(mlir::DialectRegistry &registry);

} // namespace opweave::cpu
