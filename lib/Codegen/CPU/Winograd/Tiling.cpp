#include "Tiling.h"

namespace opweave::cpu::winograd {

using namespace weave;

Dim Axis::nearestInputAt(const Dim &start, const Dim &i) const {
  Dim position = inputAt(start, i), phase = mod(start - before, dilation);
  Dim last = inputSize - 1 - mod(inputSize - 1 - phase, dilation);
  return max(min(max(position, phase), last), 0);
}

Tiling::Tiling(ConvOp conv, const Filters &filters)
    : down{filters[0]}, across{filters[1]}, images(conv.getType().getShape()[0]),
      groups(shapeOf(conv.getWeights())[0].constant()),
      channels(shapeOf(conv.getWeights())[2].constant()), inputs(channels / wordLength()),
      outputs(shapeOf(conv.getWeights())[1].constant()),
      inputElement(typeOf(conv.getInput()).getElement()),
      weightsElement(typeOf(conv.getWeights()).getElement()), fill(conv.getFillAttr().getInt()),
      hasRows(conv.getStrides().size() == 2) {
  auto describe = [&](Axis &axis, size_t i) {
    axis.windowSize = shapeOf(conv.getWeights())[3 + i].constant();
    axis.stride = conv.getStrides()[i];
    inputs *= axis.stride;
    axis.dilation = axis.windowSize == 1 ? 1 : conv.getDilations()[i];
    axis.before = conv.getBefore()[i];
    axis.inputSize = shapeOf(conv.getInput())[2 + i];
    axis.resultSize = conv.getType().getShape()[2 + i];
  };
  if (hasRows)
    describe(down, 0);
  describe(across, hasRows ? 1 : 0);

  // A wrong guess costs most if it is too large, as that picks large weights. So an open batch is
  // one image, and an open map shrinks as its channels grow, as in most networks.
  int64_t side = std::clamp<int64_t>(
      4096 / std::max({groups * channels, groups * outputs, int64_t{1}}), 8, 64);
  typicalTiles = typicalPixels = images.isConstant() ? images.constant() : 1;
  for (Axis axis : {down, across}) {
    if (!axis.resultSize.isConstant())
      axis.resultSize = hasRows ? side : 8 * side;
    typicalTiles *= axis.tiles().constant();
    typicalPixels *= axis.resultSize.constant();
  }
  hasOpenSize = !isConstant(grid());
}

Index Tiling::indexOf(const Dim &image, const Dim &channel, const Dim &row,
                      const Dim &column) const {
  return hasRows ? Index{image, channel, row, column} : Index{image, channel, column};
}

Index Tiling::weightsIndex(const Dim &group, const Dim &output, const Dim &input, const Dim &row,
                           const Dim &column) const {
  Index index = indexOf(output, input * wordLength(), row, column);
  index.insert(index.begin(), group);
  return index;
}

} // namespace opweave::cpu::winograd
