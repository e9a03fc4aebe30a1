// Convolution, matrix products, pooling, normalization and recurrent layers.
#include "Tables.h"
#include "opweave/Operators/Lookups.h"
#include "opweave/Operators/Norms.h"

namespace opweave::ops {
namespace {

using Variables = std::span<const Tensor>;

Tensor convolution(const Node &n) {
  Tensor x = n[0], filter = n[1];
  Window window = dmlFilterWindow(n, filter);
  window.check(x);
  for (int64_t axis = 2; n.is("Mode", "CONVOLUTION") && axis < filter.rank(); ++axis)
    filter = flip(filter, axis);

  bool isForward = n.is("Direction", "FORWARD");
  Axes extra = n.integers("OutputPadding", {});
  extra.resize(window.sizes.size());
  Shape sizes;
  for (size_t i = 0; i < extra.size(); ++i) {
    Dim size = x.shape()[2 + i], padding = window.before[i] + window.after[i];
    Dim span = Dim(window.sizes[i] - 1) * window.dilations[i] + 1;
    Dim least = isForward ? floorDiv(size + padding - span, window.strides[i]) + 1
                          : (size - 1) * window.strides[i] + span - padding;
    // The output may be declared larger than OutputPadding says. The input counts as zero there.
    bool isDeclared = n.results[0] && n.results[0].getRank() == x.rank();
    sizes.push_back(isDeclared ? max(n.results[0].getShape()[2 + i], least) : least + extra[i]);
    if (isForward)
      window.after[i] = window.after[i] + (sizes[i] - least) * window.strides[i];
  }
  int64_t groups = n.integer("GroupCount");
  Tensor y = isForward ? conv(x, filter, groups, window)
                       : convTransposed(x, filter, groups, window, sizes);
  return n.hasInput(2) ? y + alongAxis(n[2], 1, y.rank()) : y;
}

Tensor matrixProduct(const Node &n) {
  return gemm(n[0], n.is("TransA", "TRANSPOSE"), n[1], n.is("TransB", "TRANSPOSE"), n.real("Alpha"),
              n.optional(2), n.real("Beta"));
}

Window poolWindow(const Node &n) { return dmlWindow(n, n.integers("WindowSize", {})); }

Tensor averagePooling(const Node &n, Tensor x) {
  return averagePool(x, poolWindow(n), n.flag("IncludePadding"));
}

Results maxPooling(const Node &n) {
  return std::pair(maxPool(n[0], poolWindow(n)), maxPoolPositions(n[0], poolWindow(n)));
}

Tensor lpPooling(const Node &n) {
  return lpNorm(n[0], n.integer("P"), [&](Tensor x) { return sumPool(x, poolWindow(n)); });
}

Tensor lpNormalization(const Node &n) {
  Tensor norm = lpNorm(n[0], n.integer("P"), [&](Tensor x) { return sum(x, {n.integer("Axis")}); });
  return n[0] / maximum(norm, n.real("Epsilon"));
}

Tensor meanVariance(const Node &n) {
  Axes axes = n.integers("Axes", axesFrom(n.flag("CrossChannel") ? 1 : 2, n[0].rank()));
  Standardized standardized = standardize(n[0], axes, n.real("Epsilon"));
  Tensor y = n.flag("NormalizeVariance") ? standardized.values : n[0] - standardized.mean;
  y = n.hasInput(1) ? y * n[1] : y;
  return n.hasInput(2) ? y + n[2] : y;
}

Tensor localResponse(const Node &n, Tensor x) {
  return localResponseNorm(x, n.flag("CrossChannel"), n.integer("LocalSize"), n.real("Alpha"),
                           n.real("Beta"), n.real("Bias"));
}

Results batchNormGradients(const Node &n) {
  Tensor bias = broadcastTo(n[4].like(0), n[4].shape());
  return backwardOf({n[0], n[4], bias}, n[1], [&](Variables v) {
    return batchNorm(v[0], v[1], v[2], n[2], n[3], n.real("Epsilon"));
  });
}

Optional optionalWithRank(const Node &n, size_t position, int64_t rank) {
  return n.hasInput(position) ? Optional(withRank(n[position], rank)) : std::nullopt;
}

Recurrence recurrenceOf(const Node &n, size_t lengthsPosition) {
  std::vector<Activation> activations;
  for (mlir::Attribute activation : n.get<mlir::ArrayAttr>("ActivationDescs"))
    activations.emplace_back([&n, activation](Tensor x) {
      if (n.flag("UseClipThreshold"))
        x = clamp(x, -n.scalar("ClipThreshold"), n.scalar("ClipThreshold"));
      return lower(n.nest(activation, x))[0];
    });
  using enum Recurrence::Direction;
  return {withRank(n[0], 3),
          withRank(n[1], 3),
          withRank(n[2], 3),
          optionalWithRank(n, 3, 2),
          optionalWithRank(n, 4, 3),
          n.optional(lengthsPosition),
          activations,
          n.is("Direction", "FORWARD")    ? Forward
          : n.is("Direction", "BACKWARD") ? Backward
                                          : Both};
}

} // namespace

AdapterTable dmlNetwork() {
  return {
      {"AVERAGE_POOLING", [](const Node &n) { return averagePooling(n, n[0]); }},
      {"AVERAGE_POOLING_GRAD",
       [](const Node &n) {
         return backwardOfLinear(n, [&](Tensor x) { return averagePooling(n, x); });
       }},
      {"BATCH_NORMALIZATION",
       [](const Node &n) { return batchNorm(n[0], n[3], n[4], n[1], n[2], n.real("Epsilon")); }},
      {"BATCH_NORMALIZATION_GRAD", batchNormGradients},
      {"CONVOLUTION", convolution},
      {"GEMM", matrixProduct},
      {"GRU", [](const Node &n) { return gru(recurrenceOf(n, 5), n.flag("LinearBeforeReset")); }},
      {"LOCAL_RESPONSE_NORMALIZATION", [](const Node &n) { return localResponse(n, n[0]); }},
      {"LOCAL_RESPONSE_NORMALIZATION_GRAD",
       [](const Node &n) {
         return backwardOf({n[0]}, n[1], [&](Variables v) { return localResponse(n, v[0]); });
       }},
      {"LP_NORMALIZATION", lpNormalization},
      {"LP_POOLING", lpPooling},
      {"LSTM",
       [](const Node &n) {
         return lstm(recurrenceOf(n, 6), optionalWithRank(n, 5, 3), optionalWithRank(n, 7, 2),
                     n.flag("CoupleInputForget"));
       }},
      {"MAX_POOLING", maxPooling},
      {"MAX_POOLING1", maxPooling},
      {"MAX_POOLING2", maxPooling},
      {"MAX_POOLING_GRAD",
       [](const Node &n) {
         return backwardOf({n[0]}, n[1], [&](Variables v) { return maxPool(v[0], poolWindow(n)); });
       }},
      {"MAX_UNPOOLING", [](const Node &n) { return unpool(n[0], n[1], n.declared().getShape()); }},
      {"MEAN_VARIANCE_NORMALIZATION", meanVariance},
      {"MEAN_VARIANCE_NORMALIZATION1", meanVariance},
      {"RNN", [](const Node &n) { return rnn(recurrenceOf(n, 5)); }},
  };
}

} // namespace opweave::ops
