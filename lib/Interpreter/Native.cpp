#include "Native.h"

#include "opweave/Runtime/NativeOperator.h"
#include "opweave/Support/Error.h"

namespace opweave {

std::vector<HostTensor> interpretNative(weave::NativeOp op, std::span<const HostTensor> operands,
                                        const SymbolValues &symbols) try {
  const opweave_operator *declared = weave::findNativeOperator(op.getContext(), op.getCallee());
  if (!declared)
    fail("the native operator {} is not loaded", op.getCallee().str());
  std::vector<const void *> inputs;
  for (const HostTensor &input : operands.subspan(1))
    inputs.push_back(input.data());
  std::vector<HostTensor> results;
  for (mlir::Value result : op.getResults())
    results.emplace_back(weave::typeOf(result).getElement(),
                         evaluate(weave::shapeOf(result), symbols));
  native::Operator(*declared).call(
      op.getEntry(), operands[0].values<int64_t>().data(), inputs, results.size(),
      [&](size_t result, size_t) -> void * { return results[result].data(); });
  return results;
} catch (const native::Fault &fault) {
  throw Error(fault.what());
}

} // namespace opweave
