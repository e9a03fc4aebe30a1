#include "HostSteps.h"

namespace opweave::cpu {

using namespace weave;
using enum artifact::Step::Action;

HostSteps::HostSteps(const Program &program) : program(program) {
  mlir::func::FuncOp graph = program.graph;
  if (program.segments[0].graph == graph)
    return;
  for (mlir::Value input : graph.getArguments())
    slots[input] = slotCount++;
  assignSlots(graph.front());
  add(graph.front());
}

/// Both branches write an if's results in place. A loop's states start and end where it reads them.
void HostSteps::assignSlots(mlir::Block &block) {
  auto share = [&](mlir::ValueRange values, mlir::ValueRange owners) {
    for (auto [value, owner] : llvm::zip(values, owners))
      slots[value] = slotOf(owner);
  };
  for (mlir::Operation &op : block) {
    if (auto loop = llvm::dyn_cast<LoopOp>(op)) {
      share(loop.getBody()->getArguments(), loop.getStates());
      share(loop.getResults(), loop.getStates());
    }
    for (mlir::Value result : op.getResults())
      if (slots.try_emplace(result, slotCount).second)
        ++slotCount;
    if (!llvm::isa<IfOp, LoopOp>(op))
      continue;
    for (mlir::Region &region : op.getRegions()) {
      if (llvm::isa<IfOp>(op))
        share(region.front().getTerminator()->getOperands(), op.getResults());
      assignSlots(region.front());
    }
  }
}

size_t HostSteps::add(artifact::Step::Action action, mlir::Operation *source, int64_t target,
                      int64_t slot, int64_t position) {
  steps.push_back({action, target, slot, position, source});
  return steps.size() - 1;
}

void HostSteps::add(mlir::Block &block) {
  for (mlir::Operation &op : block) {
    if (llvm::isa<SegmentOp>(op))
      add(Run, &op, segmentCount++);
    else if (auto measure = llvm::dyn_cast<MeasureOp>(op))
      add(measure.getNegated() ? MeasureNegated : Measure, &op,
          llvm::find(program.symbols, measure.getSymbol()) - program.symbols.begin(),
          slotOf(measure.getInput()), static_cast<int64_t>(measure.getPosition()));
    else if (auto call = llvm::dyn_cast<NativeOp>(op))
      add(call);
    else if (auto branch = llvm::dyn_cast<IfOp>(op))
      add(branch);
    else if (auto loop = llvm::dyn_cast<LoopOp>(op))
      add(loop);
  }
}

void HostSteps::add(NativeOp op) {
  add(Call, op, std::ssize(calls));
  calls.push_back(op);
}

void HostSteps::add(IfOp op) {
  size_t test = add(JumpUnless, op, 0, slotOf(op.getCondition()));
  add(op.getThenRegion().front());
  size_t skip = add(Jump, op);
  steps[test].target = std::ssize(steps);
  add(op.getElseRegion().front());
  steps[skip].target = std::ssize(steps);
}

void HostSteps::add(LoopOp op) {
  size_t stateCount = op.getStates().size();
  for (mlir::Value stack : op.getResults().drop_front(stateCount))
    add(Clear, op, slotOf(stack));
  size_t test = add(JumpUnless, op, 0, slotOf(op.getStates()[0]));
  add(*op.getBody());
  for (auto [i, yielded] : llvm::enumerate(op.getBody()->getTerminator()->getOperands()))
    add(i < stateCount ? Swap : Append, op, slotOf(op.getResult(i)), slotOf(yielded));
  add(Jump, op, static_cast<int64_t>(test));
  steps[test].target = std::ssize(steps);
}

} // namespace opweave::cpu
