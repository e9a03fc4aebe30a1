#include "opweave/Codegen/KernelBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace opweave::codegen {

namespace scf = mlir::scf;
using mlir::Value;

void KernelBuilder::inRegion(mlir::Block *block, llvm::function_ref<void()> body) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(block);
  scopes.emplace_back();
  body();
  scopes.pop_back();
}

void KernelBuilder::loop(const Dim &begin, const Dim &end, const Dim &extent, Body body) {
  if (isNonNegative(begin - end) || extent == 0)
    return;
  if (end - begin == 1)
    return body(variable(begin, extent));
  Value from = emit(begin), to = emit(end);
  auto loop = scf::ForOp::create(*this, from, to, emit(1));
  inRegion(loop.getBody(),
           [&] { body(extent == 1 ? Dim(0) : variable(loop.getInductionVar(), extent)); });
}

void KernelBuilder::unrolledLoop(const Dim &extent, int64_t limit, Body body) {
  if (!extent.isConstant() || extent.constant() > limit)
    return loop(extent, body);
  for (int64_t i = 0; i < extent.constant(); ++i)
    body(i);
}

void KernelBuilder::unrolledLoops(std::span<const Dim> extents, int64_t limit,
                                  llvm::function_ref<void(const Index &)> body) {
  if (extents.empty())
    return body({});
  Dim inner = product(extents.subspan(1));
  int64_t share = inner.isConstant() ? limit / std::max<int64_t>(inner.constant(), 1) : 0;
  unrolledLoop(extents[0], share, [&](const Dim &first) {
    unrolledLoops(extents.subspan(1), limit, [&](Index index) {
      index.insert(index.begin(), first);
      body(index);
    });
  });
}

void KernelBuilder::vectorLoop(const Dim &extent, int64_t width, const Dim &begin, const Dim &end,
                               llvm::function_ref<void(const Dim &, const Lanes &)> body) {
  Dim whole = floorDiv(extent, width), rest = extent - whole * width;
  loop(begin, rest == 0 ? end : min(end, whole), whole, [&](const Dim &vector) {
    Lanes all = lanes(width, width);
    body(vector * width + all.lane, all);
  });
  when({rest - 1, end - 1 - whole, whole - begin}, [&] {
    Lanes some = lanes(width, rest);
    body(whole * width + some.lane, some);
  });
}

void KernelBuilder::peeledLoop(int64_t extent, int64_t width, bool peelsFirst,
                               llvm::function_ref<void(const Dim &, const Lanes &)> body) {
  auto emitAt = [&](const Dim &start) {
    Lanes all = lanes(width, width);
    body(start + all.lane, all);
  };
  int64_t beforeLast = (extent - 1) / width, peeled = peelsFirst && beforeLast > 0;
  if (peeled)
    emitAt(0);
  loop(beforeLast - peeled, [&](const Dim &i) { emitAt((i + peeled) * width); });
  emitAt(extent - width);
}

void KernelBuilder::when(std::vector<Dim> conditions, llvm::function_ref<void()> then,
                         llvm::function_ref<void()> otherwise) {
  if (llvm::any_of(conditions, [](const Dim &condition) { return isNonNegative(-1 - condition); }))
    return otherwise ? otherwise() : void();
  std::erase_if(conditions, isNonNegative);
  if (conditions.empty())
    return then();
  auto branch = scf::IfOp::create(*this, holds(conditions), static_cast<bool>(otherwise));
  inRegion(branch.thenBlock(), then);
  if (otherwise)
    inRegion(branch.elseBlock(), otherwise);
}

void KernelBuilder::whenTrue(Value condition, llvm::function_ref<void()> then) {
  inRegion(scf::IfOp::create(*this, condition, /*withElseRegion=*/false).thenBlock(), then);
}

Value KernelBuilder::choose(Value condition, mlir::Type type, llvm::function_ref<Value()> then,
                            llvm::function_ref<Value()> otherwise) {
  auto branch = scf::IfOp::create(*this, type, condition, /*withElseRegion=*/true);
  int64_t count = laneCount(branch.getResult(0));
  inRegion(branch.thenBlock(), [&] { scf::YieldOp::create(*this, splat(then(), count)); });
  inRegion(branch.elseBlock(), [&] { scf::YieldOp::create(*this, splat(otherwise(), count)); });
  return branch.getResult(0);
}

} // namespace opweave::codegen
