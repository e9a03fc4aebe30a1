#include "Program.h"

#include "CpuBuilder.h"
#include "Machine.h"
#include "Outline.h"
#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Runtime/RandomSymbols.h"
#include "opweave/Support/Error.h"
#include "opweave/Transforms/Transforms.h"

namespace opweave::cpu {
namespace {

using namespace weave;
using mlir::Value;

/// Equal for fusions that compute the same from buffers of the same types.
std::vector<const void *> structureOf(FusionOp fusion, const Target &target) {
  std::vector<const void *> key;
  if (target.device)
    for (Value buffer : buffersOf(fusion))
      key.push_back(startsAligned(buffer, artifact::kDeviceAlignment) ? &target : nullptr);
  llvm::DenseMap<Value, uintptr_t> numbers;
  auto define = [&](mlir::ValueRange values) {
    for (Value value : values) {
      numbers.try_emplace(value, numbers.size());
      key.push_back(value.getType().getAsOpaquePointer());
    }
  };
  define(fusion.getResults());
  define(fusion.getBody()->getArguments());
  for (mlir::Operation &op : *fusion.getBody()) {
    key.push_back(op.getName().getAsOpaquePointer());
    key.push_back(op.getAttrDictionary().getAsOpaquePointer());
    for (Value operand : op.getOperands())
      key.push_back(std::bit_cast<const void *>(numbers[operand]));
    define(op.getResults());
  }
  return key;
}

bool readsSymbol(mlir::func::FuncOp graph, const char *symbol) {
  auto stopAtReader = [wanted = Dim::symbol(symbol)](DimOp op) {
    return op.getValue() == wanted ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return graph.walk(stopAtReader).wasInterrupted();
}

/// Reports a fault for any product that is too large to be a size.
class CheckedBuilder final : public CpuBuilder {
public:
  using CpuBuilder::CpuBuilder;

protected:
  Value multiply(Value lhs, Value rhs) override {
    auto real = [&](Value x) { return codegen::emitCast(*this, x, kInt64, kFloat64); };
    Value exact = codegen::emitFunction(*this, Function::Mul, kFloat64, {real(lhs), real(rhs)});
    reportFault(
        codegen::emitFunction(*this, Function::Less, kFloat64,
                              {constant(getF64Type(), 0x1p56),
                               codegen::emitFunction(*this, Function::Abs, kFloat64, {exact})}));
    return CpuBuilder::multiply(lhs, rhs);
  }
};

} // namespace

Program::Program(mlir::func::FuncOp graph, const Target &target) : graph(graph) {
  loadDialects(*graph.getContext());
  if (target.device)
    target.device->loadDialects(*graph.getContext());
  for (Value input : graph.getArguments())
    for (const Dim &size : shapeOf(input))
      if (size.isSymbol() && !llvm::is_contained(symbols, size.str()))
        symbols.push_back(size.str());
  llvm::append_range(symbols, measuredSymbolsOf(graph));
  for (const char *symbol : artifact::kRandomSymbols)
    if (readsSymbol(graph, symbol))
      symbols.emplace_back(symbol);
  std::map<std::vector<const void *>, size_t> known;
  for (mlir::func::FuncOp part : segmentsOf(graph)) {
    Segment segment{part, launches.size()};
    for (RequireOp op : part.getOps<RequireOp>())
      segment.requirements.emplace_back(op.getCondition(),
                                        describeNodes(op.getLoc()) + ": " + op.getMessage().str());
    std::set<std::string> counted;
    for (FusionOp fusion : part.getOps<FusionOp>()) {
      if (fusion.getAlias())
        continue;
      auto [entry, isNew] = known.try_emplace(structureOf(fusion, target), kernels.size());
      launches.emplace_back(fusion, entry->second);
      std::string name = fmt::format("kernel{}", kernels.size());
      if (isNew)
        kernels.push_back(target.device ? target.device->emitKernel(fusion, name, symbols)
                                        : emitKernel(fusion, name, target, symbols));
      for (const Dim &count : kernels[entry->second].indexedCounts)
        if (counted.insert(count.str()).second)
          segment.requirements.emplace_back(
              codegen::kMaxNarrowCount - count,
              describeNodes(fusion.getLoc()) +
                  ": on a GPU, a tensor of open size has at most 2^30 elements; "
                  "fix its sizes with --shape");
    }
    segment.endLaunch = launches.size();
    segments.push_back(std::move(segment));
  }
}

int64_t SizeTable::encode(const Dim &size) {
  if (size.isConstant() && size.constant() >= 0)
    return size.constant();
  auto [entry, isNew] = positions.try_emplace(size.str(), count());
  if (isNew)
    sizes.push_back(size);
  return ~static_cast<int64_t>(entry->second);
}

mlir::OwningOpRef<mlir::ModuleOp> SizeTable::emitFunction(const std::string &symbol) const {
  CheckedBuilder b(graph->getContext(), symbol, 1, 0);
  b.bindSymbols(b.argument(0), program.symbols);
  for (LetOp let : graph->getRegion(0).getOps<LetOp>())
    b.bind(let.getSymbol().str(), b.emit(let.getValue()));
  // LLVM's scheduler takes quadratic time in a block's stores.
  constexpr int64_t kRun = 128;
  auto storeRun = [&](int64_t first) {
    for (int64_t i = first; i < std::min(first + kRun, std::ssize(sizes)); ++i)
      b.store(b.emit(sizes[i]), b.argument(0), kInt64, std::ssize(program.symbols) + i, {});
  };
  storeRun(0);
  for (int64_t first = kRun; first < std::ssize(sizes); first += kRun)
    emitOutlined(b, fmt::format("{}_from{}", symbol, first), [&] { storeRun(first); });
  return b.finish();
}

Weights::Weights(const Program &program) {
  for (auto [fusion, kernel] : program.launches)
    for (Value input : fusion.getInputs())
      if (auto constant = storageOf(input).getDefiningOp<ConstantOp>())
        if (offsets.try_emplace(constant.getValue(), bytes).second)
          bytes += ceilDiv(constant.getType().getByteCount(), kBufferAlignment).constant() *
                   kBufferAlignment;
}

} // namespace opweave::cpu
