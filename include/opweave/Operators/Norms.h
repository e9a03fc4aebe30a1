#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

/// `total` adds up the p-th powers: over axes, or over windows.
Tensor lpNorm(Tensor x, int64_t p, const std::function<Tensor(Tensor)> &total);
/// `1 / sqrt(mean of squares + epsilon)`
Tensor inverseRootMeanSquare(Tensor x, const Axes &axes, double epsilon);
/// Standardizes each group of channels of each item.
Tensor standardizeGroups(Tensor x, int64_t groups, double epsilon);
Tensor instanceNorm(Tensor x, Tensor scale, Tensor bias, double epsilon);
/// A log-softmax that keeps its relative accuracy for a class that is nearly certain, at the cost
/// of another reduction. A loss may consist of nothing else.
Tensor logProbabilities(Tensor x, const Axes &axes);

} // namespace opweave::ops
