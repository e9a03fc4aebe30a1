#pragma once

#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

namespace opweave::ops {

AdapterTable onnxPointwise();
AdapterTable onnxNetwork();
AdapterTable onnxReductions();
AdapterTable onnxShapes();
AdapterTable onnxIndexing();
AdapterTable onnxActivations();
AdapterTable onnxResize();
AdapterTable onnxSampling();
AdapterTable onnxRecurrent();
AdapterTable onnxQuantized();
AdapterTable onnxTransformer();
AdapterTable onnxSignal();
AdapterTable onnxRandom();
AdapterTable onnxText();
AdapterTable onnxPreview();
AdapterTable onnxContrib();
AdapterTable onnxContribAttention();

/// Windows of `sizes` over `x`, with the node's strides, dilations and padding.
Window onnxWindow(const Node &n, Tensor x, std::vector<int64_t> sizes);
/// The same for a convolution of the first input.
Window onnxFilterWindow(const Node &n, Tensor weights);
/// Adds the input at `position`, if there is one.
Tensor plusChannelBias(Tensor x, const Node &n, size_t position);
/// Takes the parameters that it needs from the front of the lists.
Activation onnxActivation(const std::string &name, llvm::ArrayRef<double> &alphas,
                          llvm::ArrayRef<double> &betas);
/// The element type that an attribute names.
ElementType onnxType(const Node &n, llvm::StringRef attribute);

inline void checkOnlyElement(const Node &n, size_t position) {
  if (product(n[position].shape()) != 1)
    fail("input '{}' must have one element", n.op.definition->operands[position].name);
}

/// The one element of an input, which must not be negative.
inline Dim onlySize(const Node &n, size_t position) {
  checkOnlyElement(n, position);
  return n.sizes(position)[0];
}

inline int64_t onlyInteger(const Node &n, size_t position) {
  checkOnlyElement(n, position);
  return n.integers(position)[0];
}

/// A list that is an attribute in old opsets and an input in newer ones. Empty if it is neither.
inline std::vector<int64_t> attributeOrInput(const Node &n, llvm::StringRef name, size_t position) {
  return n.hasInput(position) ? n.integers(position) : n.integers(name, {});
}

inline Shape sizesFromAttributeOrInput(const Node &n, llvm::StringRef name, size_t position) {
  std::vector<int64_t> values = n.integers(name, {});
  return n.hasInput(position) ? n.sizes(position) : Shape(values.begin(), values.end());
}

} // namespace opweave::ops
