#pragma once

#include "Program.h"
#include "opweave/Dialect/Native.h"
#include "opweave/Runtime/Steps.h"

namespace opweave::cpu {

/// The steps that join a program's segments. There are none if it has no control flow.
class HostSteps {
public:
  struct Step {
    artifact::Step::Action action;
    int64_t target, slot, position;
    mlir::Operation *source;
  };

  explicit HostSteps(const Program &program);

  /// For an operand or a result of a segment.
  int64_t slotOf(mlir::Value value) const { return slots.at(value); }

  std::vector<Step> steps;
  /// What the steps whose action is `Call` refer to.
  std::vector<weave::NativeOp> calls;
  int64_t slotCount = 0;

private:
  void assignSlots(mlir::Block &block);
  void add(mlir::Block &block);
  void add(weave::NativeOp op);
  void add(weave::IfOp op);
  void add(weave::LoopOp op);
  /// Returns the step's position.
  size_t add(artifact::Step::Action action, mlir::Operation *source, int64_t target = 0,
             int64_t slot = 0, int64_t position = 0);

  const Program &program;
  llvm::DenseMap<mlir::Value, int64_t> slots;
  int64_t segmentCount = 0;
};

} // namespace opweave::cpu
