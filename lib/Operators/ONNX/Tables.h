#pragma once

#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/Library.h"

namespace opweave::ops {

AdapterTable onnxPointwise();
AdapterTable onnxNetwork();
AdapterTable onnxReductions();
AdapterTable onnxShapes();
AdapterTable onnxIndexing();

/// A list that is an attribute in old opsets and an input in newer ones. Empty if it is neither.
inline std::vector<int64_t> attributeOrInput(const Node &n, llvm::StringRef name, size_t position) {
  return n.hasInput(position) ? n.integers(position) : n.integers(name, {});
}

inline Shape sizesFromAttributeOrInput(const Node &n, llvm::StringRef name, size_t position) {
  std::vector<int64_t> values = n.integers(name, {});
  return n.hasInput(position) ? n.sizes(position) : Shape(values.begin(), values.end());
}

} // namespace opweave::ops
