#pragma once

#include "opweave/Operators/Adapters.h"
#include "opweave/Operators/Library.h"

/// The operators that a formula cannot express. dialects/dml/annotations.json has the others.
namespace opweave::ops {

AdapterTable dmlElements();
AdapterTable dmlNetwork();
AdapterTable dmlIndexing();
AdapterTable dmlSampling();
AdapterTable dmlQuantized();

/// What holds for every operator: ScaleBias comes first and FusedActivation last,
/// and the declared outputs decide type and rank.
Results withDmlConventions(const Node &node, const Adapter &meaning);

/// Adds or drops leading axes of size 1.
Tensor withRank(Tensor x, int64_t rank);
Window dmlWindow(const Node &n, std::vector<int64_t> sizes);
Window dmlFilterWindow(const Node &n, Tensor filter);

/// The gradients of `forward` at `variables`, given that of its result.
std::vector<Tensor> backwardOf(std::vector<Tensor> variables, Tensor seed,
                               const std::function<Tensor(std::span<const Tensor>)> &forward);
/// The gradient of a linear operator, whose input is known only by the declared output's shape.
Tensor backwardOfLinear(const Node &n, const std::function<Tensor(Tensor)> &forward);

} // namespace opweave::ops
