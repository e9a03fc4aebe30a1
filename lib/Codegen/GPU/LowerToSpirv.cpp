#include "Backends.h"
#include "opweave/Support/Error.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/GPUToSPIRV/GPUToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Conversion/VectorToSPIRV/VectorToSPIRV.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/SPIRV/IR/TargetAndABI.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/SPIRV/Serialization.h"

namespace opweave::gpu {
namespace {

using namespace mlir::spirv;
using Capabilities = llvm::SetVector<Capability>;

constexpr std::array kAlwaysNeeded{Capability::Shader,
                                   Capability::Int64,
                                   Capability::PhysicalStorageBufferAddresses,
                                   Capability::GroupNonUniform,
                                   Capability::GroupNonUniformShuffle,
                                   Capability::SignedZeroInfNanPreserve};

/// What a device needs before a kernel may use a type.
struct OptionalType {
  bool isFloat;
  unsigned bits;
  Capability capability;
  const char *feature;
};

constexpr std::array<OptionalType, 7> kOptionalTypes{{
    {false, 8, Capability::Int8, "shaderInt8"},
    {false, 8, Capability::StorageBuffer8BitAccess, "storageBuffer8BitAccess"},
    {false, 16, Capability::Int16, "shaderInt16"},
    {false, 16, Capability::StorageBuffer16BitAccess, "storageBuffer16BitAccess"},
    {true, 16, Capability::Float16, "shaderFloat16"},
    {true, 16, Capability::StorageBuffer16BitAccess, "storageBuffer16BitAccess"},
    {true, 64, Capability::Float64, "shaderFloat64"},
}};

VerCapExtAttr versionWith(const Capabilities &capabilities, mlir::MLIRContext *context) {
  return VerCapExtAttr::get(Version::V_1_5, capabilities.getArrayRef(), {}, context);
}

void convert(mlir::ModuleOp module, const Target &target) {
  mlir::MLIRContext *context = module.getContext();
  Capabilities all(llvm::from_range, kAlwaysNeeded);
  for (const OptionalType &type : kOptionalTypes)
    all.insert(type.capability);
  mlir::Builder builder(context);
  auto limits = ResourceLimitsAttr::get(
      context, static_cast<int>(target.sharedBytes), /*max_compute_workgroup_invocations=*/256,
      builder.getI32ArrayAttr({256, 1, 1}), static_cast<int>(target.subgroupSize), std::nullopt,
      std::nullopt, nullptr, nullptr);
  auto environment = TargetEnvAttr::get(versionWith(all, context), limits);
  module->setAttr(getTargetEnvAttrName(), environment);

  mlir::SPIRVTypeConverter types(environment);
  mlir::ScfToSPIRVContext loops;
  mlir::RewritePatternSet patterns(context);
  mlir::arith::populateArithToSPIRVPatterns(types, patterns);
  mlir::populateGPUToSPIRVPatterns(types, patterns);
  mlir::populateMathToSPIRVPatterns(types, patterns);
  mlir::populateSCFToSPIRVPatterns(types, loops, patterns);
  mlir::populateVectorToSPIRVPatterns(types, patterns);
  mlir::ConversionTarget legal(*context);
  // The patterns also offer OpenCL's functions, which Vulkan lacks.
  legal.addDynamicallyLegalDialect<SPIRVDialect>(
      [](mlir::Operation *op) { return !op->getName().stripDialect().starts_with("CL."); });
  legal.addLegalOp<mlir::ModuleOp>();
  if (failed(mlir::applyFullConversion(module, legal, std::move(patterns))))
    throw Error(kNotLowered);
}

/// The conversion leaves a loop's whole body as its continue construct, which drivers expect to be
/// short.
void separateContinueBlock(LoopOp loop) {
  mlir::Block *body = loop.getContinueBlock(), *next = body->splitBlock(body->getTerminator());
  mlir::OpBuilder builder = mlir::OpBuilder::atBlockEnd(body);
  BranchOp::create(builder, loop.getLoc(), next);
}

/// Makes the function an entry point, and returns the optional features that it needs.
std::set<std::string> describe(ModuleOp shader, int64_t threads) {
  mlir::OpBuilder builder = mlir::OpBuilder::atBlockEnd(shader.getBody());
  FuncOp function = *shader.getOps<FuncOp>().begin();
  llvm::SetVector<mlir::Type> scalars;
  function.walk([&](mlir::Operation *op) {
    for (mlir::Type type : op->getResultTypes())
      scalars.insert(mlir::getElementTypeOrSelf(type));
    // Without this, a driver may reassociate, which breaks the roundings that exp relies on.
    if (llvm::isa<FAddOp, FSubOp, FMulOp, FDivOp, GLFmaOp>(op))
      op->setAttr("no_contraction", builder.getUnitAttr());
  });
  Capabilities capabilities(llvm::from_range, kAlwaysNeeded);
  std::set<std::string> features;
  for (mlir::Type scalar : scalars)
    for (const OptionalType &type : kOptionalTypes)
      if (scalar.isIntOrFloat() && scalar.isFloat() == type.isFloat &&
          scalar.getIntOrFloatBitWidth() == type.bits) {
        capabilities.insert(type.capability);
        features.insert(type.feature);
      }
  shader.setVceTripleAttr(versionWith(capabilities, shader.getContext()));

  llvm::SmallVector<mlir::Attribute> interface;
  for (GlobalVariableOp variable : shader.getOps<GlobalVariableOp>())
    interface.push_back(mlir::SymbolRefAttr::get(variable));
  mlir::Location location = function.getLoc();
  EntryPointOp::create(builder, location, ExecutionModel::GLCompute, function, interface);
  ExecutionModeOp::create(builder, location, function, ExecutionMode::LocalSize,
                          {static_cast<int32_t>(threads), 1, 1});
  ExecutionModeOp::create(builder, location, function, ExecutionMode::SignedZeroInfNanPreserve,
                          {32});
  if (capabilities.contains(Capability::Float64))
    ExecutionModeOp::create(builder, location, function, ExecutionMode::SignedZeroInfNanPreserve,
                            {64});
  return features;
}

} // namespace

void loadSpirvDialects(mlir::MLIRContext &context) { context.loadDialect<SPIRVDialect>(); }

Target::Code compileToSpirv(codegen::Kernel &kernel, const Target &target) {
  convert(*kernel.module, target);
  ModuleOp shader = *kernel.module->getOps<ModuleOp>().begin();
  shader.walk(separateContinueBlock);
  std::set<std::string> features = describe(shader, kernel.threads);
  llvm::SmallVector<uint32_t, 0> words;
  if (failed(mlir::verify(shader)) || failed(serialize(shader, words, {.emitSymbolName = false})))
    throw Error(kNotLowered);
  return {{reinterpret_cast<const char *>(words.data()), words.size_in_bytes()}, features};
}

} // namespace opweave::gpu
