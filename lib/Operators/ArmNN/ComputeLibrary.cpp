// Compute Library's kernels. It numbers axes from the innermost. A complex number, which it holds
// as two channels, is a last axis of size 2 here, and that axis has no number.
#include "Tables.h"
#include "opweave/Operators/FixedPoint.h"
#include "opweave/Operators/Fourier.h"
#include "opweave/Operators/Norms.h"

namespace opweave::ops {
namespace {

/// Applies `transform` with the node's axis last, and then its scale and conjugation.
Adapter onComplex(const std::function<Complex(const Node &, Complex)> &transform) {
  return [transform](const Node &n) {
    Tensor x = floatInput(n, 0);
    int64_t axis = n.has("axis") ? n.integer("axis") : 0;
    if (axis > x.rank() - 2 || (x.size(-1) != 1 && x.size(-1) != 2))
      fail("its input is {}, and needs an axis {} before a last one of size 2, or 1 for real "
           "numbers",
           x.type().describe(), axis);
    x = moveAxis(padAxis(x, -1, 0, 2 - x.size(-1)), -2 - axis, -2);
    auto part = [&](int64_t i) { return squeeze(take(x, -1, i, 1), {-1}); };
    Complex y = transform(n, {part(0), part(1)});
    Tensor both = stack({y.real, n.flag("conjugate") ? -y.imaginary : y.imaginary}, -1);
    if (n.has("scale") && n.real("scale") == 0)
      fail("it divides by scale, which must not be 0");
    return moveAxis(n.has("scale") ? both / n.real("scale") : both, -2, -2 - axis);
  };
}

Complex digitReverse(const Node &n, Complex x) {
  Tensor order = conform(n[1], {x.real.size(-1)});
  return {gather(x.real, order, -1), gather(x.imaginary, order, -1)};
}

Complex radixStage(const Node &n, Complex x) {
  return joinTransforms(x, n.integer("radix"), n.flag("is_first_stage") ? 1 : n.integer("Nx"));
}

/// Puts `sizes` in the place of `count` axes before the last.
Tensor withRows(Tensor x, int64_t count, const Shape &sizes) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.end() - 1 - count, shape.end() - 1), sizes.begin(), sizes.end());
  return reshape(x, shape);
}

Tensor matrixProduct(const Node &n) {
  auto factor = [&](size_t position) {
    Tensor x = floatInput(n, position);
    return n.flag("fp_mixed_precision") ? cast(cast(x, kFloat16), kFloat32) : x;
  };
  Tensor lhs = factor(0), rhs = factor(1);
  if (n.flag("reinterpret_input_as_3d"))
    lhs = withRows(lhs, 2, {lhs.size(-3) * lhs.size(-2)});
  for (auto [name, size] : {std::pair("m", lhs.size(-2)), {"n", rhs.size(-1)}, {"k", rhs.size(-2)}})
    if (n.flag(name))
      n.graph().requireZero(size - n.integer(name),
                            fmt::format("{} is {}, and not {}", name, size.str(), n.integer(name)));
  Tensor y = gemm(lhs, false, rhs, false, n.real("alpha"), {}, 0);
  if (int64_t depth = n.integer("depth_output_gemm3d"))
    y = withRows(y, 1, {depth, floorDiv(y.size(-2), depth)});
  if (n.hasInput(2) && n.real("beta") != 0)
    y = y + n.real("beta") * (n.flag("broadcast_bias") ? reshape(floatInput(n, 2), {y.size(-1)})
                                                       : conform(floatInput(n, 2), y.shape()));
  return activated(n, "activation_info", y);
}

Tensor depthwise(const Node &n) {
  mlir::Builder &builder = n.graph().builder;
  mlir::NamedAttrList attributes(n.attributes);
  for (const char *name : {"activation_info", "n0", "InputInfos", "OutputInfos", "FusedActivation"})
    attributes.erase(name);
  attributes.set("DataLayout", builder.getAttr<weave::CaseAttr>("NHWC"));
  attributes.set("BiasEnabled", builder.getBoolAttr(n.hasInput(2)));
  std::vector<mlir::Value> operands = n.operands;
  operands[1] = unsqueeze(floatInput(n, 1), {0}).value();
  Node layer(n.graph(), {*n.op.dialect, "DepthwiseConvolution2d", n.op.opset}, operands, {{}},
             attributes.getDictionary(builder.getContext()));
  return activated(n, "activation_info", lower(layer)[0]);
}

Tensor outputStage(const Node &n) {
  Tensor x = n[0];
  if (n.hasInput(1))
    x = x + alongAxis(conform(n[1], {x.size(channelAxis(n))}), channelAxis(n), x.rank());
  if (x.element().isFloat())
    return x;
  std::optional<ElementType> type =
      n.has("output_data_type") ? armnnType(n, "output_data_type") : givenType(n);
  if (x.element() != kInt32 || !type || !type->isInteger() || type->bytes > 4)
    fail("it takes floats, or int32 sums and an output_data_type of integers");
  int64_t multiplier = n.integer("result_fixedpoint_multiplier"), shift = n.integer("result_shift");
  int64_t offset = n.integer("result_offset_after_shift");
  if (!llvm::isUInt<31>(multiplier) || shift < -30 || shift > 31 || !llvm::isInt<32>(offset))
    fail("the multiplier must be from 0 to 2^31 - 1, the shift from -30 to 31, and the offset an "
         "int32");
  OutputStage stage{{{static_cast<int32_t>(multiplier), static_cast<int32_t>(-shift)}}};
  stage.offset = offset;
  stage.type = *type;
  return applyOutputStage(x, stage);
}

} // namespace

AdapterTable armnnKernels() {
  return {
      {"DWCKernel", depthwise},
      {"DirectConvolutionLayerOutputStageKernel", outputStage},
      {"FFT", onComplex([](const Node &n, Complex x) { return fourier(x, n.flag("inverse")); })},
      {"FFTDigitReverseKernel", onComplex(digitReverse)},
      {"FFTRadixStageKernel", onComplex(radixStage)},
      {"FFTScaleKernel", onComplex([](const Node &, Complex x) { return x; })},
      {"GEMMKernel", matrixProduct},
      {"InstanceNormalizationLayerKernel",
       [](const Node &n) {
         return inDataLayout(n, instanceNorm(channelsFirst(n, floatInput(n, 0)), n.scalar("gamma"),
                                             n.scalar("beta"), n.real("epsilon")));
       }},
      {"SoftmaxKernel",
       [](const Node &n) {
         return (n.flag("is_log") ? logSoftmax : softmax)(floatInput(n, 0) * n.real("beta"), {-1});
       }},
  };
}

} // namespace opweave::ops
