// Quantized elementwise layers, reductions, pooling and resizing.
#include "Integer.h"
#include "opweave/Operators/Conversions.h"
#include "opweave/Operators/Resampling.h"

#include <bit>

namespace opweave::ops {
namespace {

/// A layer whose first input and whose output are plainly quantized.
class IntegerLayer {
public:
  IntegerLayer(const Node &node, OutputStage stage)
      : n(node), stage(std::move(stage)), input(inputInfo(n, 0)), output(outputInfo(n)),
        bits(8 * input.type.bytes) {}

  Optional lower() {
    llvm::StringRef name = n.op.name;
    for (const char *field : {"Operation", "Function", "ReduceOperation", "PoolType", "Method"})
      if (auto choice = llvm::dyn_cast_if_present<weave::CaseAttr>(n.find(field)))
        name = choice.getName();
    if (llvm::is_contained({"Activation", "ElementwiseUnary", "Quantize"}, n.op.name))
      return unary(name);
    if (n.op.name == "Mean" || n.op.name == "Reduce")
      return reduction(name);
    if (n.op.name.starts_with("Pooling") || n.op.name == "Resize")
      return input == output ? windows(name) : std::nullopt;
    if (n.operands.size() != 2 || !n.hasInput(1) || !isPlain(inputInfo(n, 1)) ||
        n[1].element().bytes != input.type.bytes)
      return std::nullopt;
    return binary(name);
  }

private:
  /// `x` has at most `width` bits beside its sign.
  Tensor finish(Tensor x, FixedPoint scale, int64_t width) const {
    OutputStage whole = stage;
    whole.scales = {scale};
    whole.bound = int64_t{1} << width;
    return applyOutputStage(x, whole);
  }

  /// For numbers that have the output's quantization already.
  Tensor clamped(Tensor stored) const {
    auto [least, most] = rangeOf(stage.type);
    if (static_cast<double>(stage.low) > least)
      stored = maximum(stored, std::min(static_cast<double>(stage.low), most));
    if (static_cast<double>(stage.high) < most)
      stored = minimum(stored, std::max(static_cast<double>(stage.high), least));
    return cast(stored, stage.type);
  }

  /// From the input's steps, times `factor`, to the output's.
  FixedPoint ratio(double factor = 1) const {
    return FixedPoint::of(input.scales[0] * factor / output.scales[0]);
  }

  /// `negative` is in steps of `slope` times the input's.
  Tensor rectified(Tensor x, Tensor negative, double slope) const {
    return where(0 <= x, finish(x, ratio(), bits),
                 finish(negative, ratio(slope), std::min<int64_t>(2 * bits, 31)));
  }

  Optional unary(llvm::StringRef name) {
    if (name == "Quantize")
      return finish(centeredInput(n, 0), ratio(), bits);
    if (name == "Abs")
      return finish(abs(centeredInput(n, 0)), ratio(), bits);
    if (name == "LeakyReLu" && n.real("A") >= 0)
      return rectified(centeredInput(n, 0), centeredInput(n, 0), static_cast<float>(n.real("A")));
    if (n.op.name != "Activation" || !addClamp(stage, n, ""))
      return std::nullopt;
    return input == output ? clamped(n[0]) : finish(centeredInput(n, 0), ratio(), bits);
  }

  Optional binary(llvm::StringRef name) const {
    auto is = [&](llvm::StringRef operation, llvm::StringRef layer) {
      return name == operation || name == layer;
    };
    TensorInfo other = inputInfo(n, 1);
    if (is("Maximum", "Minimum") && input == output && other == output)
      return clamped(name == "Maximum" ? maximum(n[0], n[1]) : minimum(n[0], n[1]));
    if (is("Mul", "Multiplication"))
      return finish(centeredInput(n, 0) * centeredInput(n, 1), ratio(other.scales[0]),
                    std::min<int64_t>(2 * bits, 31));
    if (name == "Prelu")
      return rectified(centeredInput(n, 0), centeredInput(n, 0) * centeredInput(n, 1),
                       other.scales[0]);
    bool adds = is("Add", "Addition"), squares = name == "SqDiff" && bits == 8;
    if (!adds && !squares && !is("Sub", "Subtraction"))
      return std::nullopt;
    // Both go to one finer scale first, on which neither uses more than half of the range.
    int64_t headroom = squares ? 7 : bits == 8 ? 20 : 15, width = bits + headroom;
    double twice = 2 * std::max(input.scales[0], other.scales[0]);
    auto aligned = [&](size_t position) {
      Tensor x = centeredInput(n, position);
      double share = inputInfo(n, position).scales[0] / twice;
      return share == 0.5 ? x << x.likeSize(headroom - 1)
                          : scaleFixedPoint(x << x.likeSize(headroom), FixedPoint::of(share),
                                            int64_t{1} << width);
    };
    Tensor y = adds ? aligned(0) + aligned(1) : aligned(0) - aligned(1);
    double step = twice / static_cast<double>(int64_t{1} << headroom);
    return squares ? finish(y * y, FixedPoint::of(step * step / output.scales[0]), 2 * width)
                   : finish(y, FixedPoint::of(step / output.scales[0]), width);
  }

  /// What the layer gives for `x` in the place of its input.
  Tensor appliedTo(Tensor x, const AdapterTable &adapters) const {
    Node stored = n;
    stored.operands[0] = x.value();
    return adapters.at(n.op.name)(stored)[0];
  }

  Optional reduction(llvm::StringRef name) const {
    if ((name == "Max" || name == "Min") && input == output)
      return clamped(appliedTo(n[0], armnnElements()));
    if (name != "Sum" && name != "Mean")
      return std::nullopt;
    Axes axes = reducedAxes(n);
    Dim count = 1;
    for (int64_t axis : axes)
      count = count * n[0].size(axis);
    if (!count.isConstant() || count == 0 || count.constant() >= int64_t{1} << (32 - bits))
      return std::nullopt;
    FixedPoint scale = ratio();
    int width = std::bit_width(static_cast<uint64_t>(count.constant()));
    if (name == "Mean") {
      int shift = std::min(width - 1, 31 + scale.exponent);
      scale = {static_cast<int32_t>((int64_t{scale.multiplier} << shift) / count.constant()),
               scale.exponent - shift};
    }
    Tensor total = sum(cast(n[0], kInt32), axes);
    total = total - total.likeSize(count * input.offsets[0]);
    return finish(n.flag("KeepDims") ? total : squeeze(total, axes), scale,
                  std::min<int64_t>(bits + width, 31));
  }

  /// On signed types, positions have 10 bits after the point.
  Tensor interpolated(Tensor x) const {
    constexpr int64_t kOne = 1024;
    std::vector<AxisPositions> axes;
    int64_t axis = channelAxis(n) == 1 ? 2 : 1;
    for (const Dim &size : resizedSizes(n)) {
      Dim ends = n.flag("AlignCorners") ? min(size - 1, 1) : 0;
      Tensor steps = n.graph().size(size - ends);
      Tensor step = (n.graph().size((x.size(axis) - ends) * kOne) + steps / 2) / steps;
      Tensor at = n.graph().iota(size) * step;
      at = n.flag("HalfPixelCenters") ? at + step / 2 - at.likeSize(kOne / 2) : at;
      axes.push_back({axis++, cast(at, kFloat64) / kOne});
    }
    return resampleAt(x, axes, {Filter::Kind::Linear});
  }

  /// Averages are of the stored numbers, so that it is their sign that breaks a tie.
  Optional windows(llvm::StringRef name) const {
    bool isPooling = n.op.name != "Resize";
    // The float adapter gives a real 0 for padding.
    if (name == "L2" || (isPooling && !n.flag("PadToSame") && hasPadding()))
      return std::nullopt;
    if (name == "Max" || name == "NearestNeighbor")
      return clamped(appliedTo(n[0], armnnNetwork()));
    if (isPooling && n.is("PaddingMethod", "IgnoreValue"))
      return std::nullopt;
    Tensor x = cast(n[0], bits == 8 ? kFloat32 : kFloat64);
    return clamped(roundAwayFromZero(
        !isPooling && input.type.isSigned() ? interpolated(x) : appliedTo(x, armnnNetwork())));
  }

  bool hasPadding() const {
    return llvm::any_of(
        std::array{"PadLeft", "PadRight", "PadTop", "PadBottom", "PadFront", "PadBack"},
        [&](const char *side) { return n.flag(side); });
  }

  const Node &n;
  OutputStage stage;
  const TensorInfo input, output;
  const int64_t bits;
};

} // namespace

Optional integerElements(const Node &n, const OutputStage &output) {
  return IntegerLayer(n, output).lower();
}

} // namespace opweave::ops
