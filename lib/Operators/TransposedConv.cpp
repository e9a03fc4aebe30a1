// Each phase of the output, its position modulo the stride, is a plain convolution with some of the
// taps. Phases whose taps lie alike are channels of one convolution. None is filled up with zeros,
// which would cost time, and turn an Inf into NaN where it has no effect.
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"

#include <map>
#include <numeric>

namespace opweave::ops {
namespace {

/// Neighbouring phases along one axis. Their taps read `firstLag`, and then every `step`-th
/// position further, behind the output's.
struct PhaseRun {
  int64_t first, count, firstLag = 0, taps = 0, step = 1;
};

std::vector<PhaseRun> runsOf(int64_t size, int64_t stride, int64_t dilation) {
  std::map<int64_t, PhaseRun> phases;
  for (int64_t tap = 0; tap < size; ++tap) {
    int64_t phase = tap * dilation % stride;
    PhaseRun alone{phase, 1, tap * dilation / stride, 0, dilation / std::gcd(dilation, stride)};
    ++phases.try_emplace(phase, alone).first->second.taps;
  }
  std::vector<PhaseRun> runs;
  auto skipTo = [&](int64_t phase) {
    int64_t next = runs.empty() ? 0 : runs.back().first + runs.back().count;
    if (next < phase)
      runs.push_back({next, phase - next});
  };
  for (const auto &[phase, run] : phases) {
    skipTo(phase);
    if (!runs.empty() && runs.back().taps == run.taps && runs.back().firstLag == run.firstLag)
      ++runs.back().count;
    else
      runs.push_back(run);
  }
  skipTo(stride);
  return runs;
}

struct Phases {
  /// [batch, channels, phases..., positions...], for `chosen` and all phases of the later axes.
  Tensor compute(const std::vector<PhaseRun> &chosen) const {
    int64_t axis = std::ssize(chosen);
    if (axis == std::ssize(first))
      return convolve(chosen);
    std::vector<Tensor> pieces;
    for (PhaseRun run : runsOf(window.sizes[axis], window.strides[axis], window.dilations[axis])) {
      std::vector<PhaseRun> more = chosen;
      more.push_back(run);
      pieces.push_back(compute(more));
    }
    return pieces.size() == 1 ? pieces[0] : concat(pieces, 2 + axis);
  }

  Tensor convolve(const std::vector<PhaseRun> &runs) const {
    int64_t axes = std::ssize(runs);
    Shape shape{x.size(0), split.size(0) * split.size(2)}, filter{shape[1], split.size(1)};
    for (PhaseRun run : runs)
      shape.emplace_back(run.count);
    for (int64_t i = 0; i < axes; ++i)
      shape.push_back(end[i] - first[i]);
    if (llvm::any_of(runs, [](PhaseRun run) { return run.taps == 0; }))
      return broadcastTo(x.like(0), shape);

    Tensor weights = split;
    Window plain{{}, Axes(axes, 1)};
    Axes phasesOutermost{0, 2}, tapAxes{1};
    for (int64_t i = 0; i < axes; ++i) {
      auto [phase, count, firstLag, taps, step] = runs[i];
      int64_t lastLag = firstLag + (taps - 1) * step;
      weights = take(take(weights, 3 + 2 * i, lastLag, taps, -step), 4 + 2 * i, phase, count);
      filter[0] = filter[0] * count;
      filter.emplace_back(taps);
      plain.sizes.push_back(taps);
      plain.dilations.push_back(step);
      plain.before.push_back(lastLag - first[i]);
      plain.after.push_back(end[i] - firstLag - x.size(2 + i));
      phasesOutermost.push_back(4 + 2 * i);
      tapAxes.push_back(3 + 2 * i);
    }
    llvm::append_range(phasesOutermost, tapAxes);
    weights = reshape(transpose(weights, phasesOutermost), filter);
    return reshape(conv(x, weights, split.size(0).constant(), plain), shape);
  }

  /// The weights are [groups, inputs, outputs], and then a lag and a phase for each axis.
  Tensor x, split;
  const Window &window;
  /// Only the positions that reach the result are computed.
  Shape first, end;
};

} // namespace

Tensor convTransposed(Tensor x, Tensor weights, int64_t groups, const Window &window,
                      const Shape &sizes) {
  window.check(x);
  int64_t axes = x.rank() - 2;
  if (groups < 1 || mod(weights.size(0), groups) != 0 || std::ssize(sizes) != axes ||
      weights.rank() != x.rank() ||
      !llvm::equal(llvm::drop_begin(weights.shape(), 2), window.sizes))
    fail("the weights {} do not fit {} group(s), the kernel's size and the result's rank",
         str(weights.shape()), groups);
  Shape split{groups, floorDiv(weights.size(0), groups), weights.size(1)}, first, end;
  Shape joined{x.size(0), weights.size(1) * groups};
  Axes interleaved{0, 1};
  for (int64_t i = 0; i < axes; ++i) {
    int64_t stride = window.strides[i];
    weights = dilate(weights, 2 + i, window.dilations[i]);
    Dim lags = ceilDiv(weights.size(2 + i), stride);
    weights = padAxis(weights, 2 + i, 0, lags * stride - weights.size(2 + i));
    split.insert(split.end(), {lags, stride});
    first.push_back(floorDiv(window.before[i], stride));
    end.push_back(ceilDiv(window.before[i] + sizes[i], stride));
    joined.push_back((end[i] - first[i]) * stride);
    interleaved.insert(interleaved.end(), {2 + axes + i, 2 + i});
  }
  Tensor y = Phases{x, reshape(weights, split), window, first, end}.compute({});
  y = reshape(transpose(y, interleaved), joined);
  for (int64_t i = 0; i < axes; ++i)
    y = take(y, 2 + i, mod(window.before[i], window.strides[i]), sizes[i]);
  return y;
}

} // namespace opweave::ops
