#pragma once

#include "../ArmNN/Tables.h"

/// The builtin operators that Arm NN has no layer for. Their adapters see stored numbers, since
/// most only move them. The others ask InputInfos what those stand for.
namespace opweave::ops {

AdapterTable tfliteShapes();
AdapterTable tfliteIndexing();
AdapterTable tfliteNumerics();
AdapterTable tfliteRecurrent();
AdapterTable tfliteControlFlow();

/// The element type that the attribute `type` names.
ElementType typeAttribute(const Node &n);
/// The one element of a constant input.
int64_t singleInteger(const Node &n, size_t position);
inline Tensor realInput(const Node &n, size_t position) {
  return toReal(n[position], inputInfo(n, position));
}
/// Applies the attribute `fused_activation_function`.
Tensor tfliteActivation(const Node &n, Tensor x);

} // namespace opweave::ops
