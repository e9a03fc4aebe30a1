#include "opweave/Interpreter/Stored.h"

#include "Evaluate.h"

namespace opweave {

HostTensor readStored(const void *data, weave::TensorType type, const SymbolValues &symbols) {
  HostTensor result(type.getElement(), evaluate(type.getShape(), symbols));
  std::vector<int64_t> stored = evaluate(type.getLayout().storedShape(type.getShape()), symbols);
  if (result.size() > 0)
    interpreter::unpack({type.getElement(), stored, data, nullptr}, type.getLayout(), result);
  return result;
}

} // namespace opweave
