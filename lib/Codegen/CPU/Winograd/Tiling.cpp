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
      channels(shapeOf(conv.getWeights())[2].constant()), inputs(channels),
      outputs(shapeOf(conv.getWeights())[1].constant()), hasRows(conv.getStrides().size() == 2) {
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
}

Index Tiling::indexOf(const Dim &image, const Dim &channel, const Dim &row,
                      const Dim &column) const {
  return hasRows ? Index{image, channel, row, column} : Index{image, channel, column};
}

Index Tiling::weightsIndex(const Dim &group, const Dim &output, const Dim &input, const Dim &row,
                           const Dim &column) const {
  Index index = indexOf(output, input, row, column);
  index.insert(index.begin(), group);
  return index;
}

} // namespace opweave::cpu::winograd
