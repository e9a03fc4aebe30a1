#include "Stage.h"

#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {

using namespace codegen;
using namespace weave;

Stage::Stage(KernelContext &kernel, mlir::Operation *contraction, int64_t rows, int64_t channels)
    : lines(Lines::of(contraction).value()), kernel(kernel), input(contraction->getOperand(0)),
      channels(channels) {
  ElementType element = typeOf(input).getElement();
  memory =
      kernel.b.stackArray(kernel.b.registerType(element),
                          lines.capacityFor(rows) * product(lines.inner).constant() * channels);
  if (lines.inner.empty())
    return;
  VariableSource probes;
  Index index = probes.next(shapeOf(input));
  std::optional<Read> source = largestInputRead(input, index, probes);
  isChannelsLast =
      2 * channels >= kernel.target.lanesOf(element) &&
      (!source ||
       typeOf(source->value).getOffset(source->index).strideAlong(index.back()) != Dim(1));
}

void Stage::moveTo(const Dim &firstRow, const Dim &endRow, const Dim &channel) {
  Dim count = product(lines.outer);
  firstLine = kernel.b.variable(lines.firstFor(firstRow), count);
  endLine = kernel.b.variable(lines.lastFor(endRow - 1) + 1, count + 1);
  firstChannel = channel;
  kernel.body.findIn(input, memory, [this](const Index &index) { return offsetOf(index); });
}

Dim Stage::offsetOf(const Index &index) const {
  Dim positions = product(lines.inner), position = linearize(lines.positionOf(index), lines.inner);
  Dim channel = index[lines.channelAxis] - firstChannel;
  return (lines.lineOf(index) - firstLine) * positions * channels +
         (isChannelsLast ? position * channels + channel : channel * positions + position);
}

void Stage::store(const Index &index, const Lanes &lanes) {
  kernel.b.store(kernel.body.compute(input, index, lanes), memory, typeOf(input).getElement(),
                 offsetOf(index), lanes);
}

void Stage::fill() {
  CpuBuilder &b = kernel.b;
  int64_t width = kernel.target.lanesOf(typeOf(input).getElement());
  Shape extents = lines.inner;
  extents.insert(isChannelsLast ? extents.end() : extents.begin(), channels);
  int64_t length = extents.back().constant();
  extents.pop_back();
  b.loop(firstLine, endLine, product(lines.outer), [&](const Dim &line) {
    b.unrolledLoops(extents, 1, [&](const Index &outer) {
      auto storeAt = [&](const Dim &innermost, const Lanes &lanes) {
        Index position = outer;
        position.push_back(innermost);
        Dim channel = isChannelsLast ? position.back() : position.front();
        position.erase(isChannelsLast ? position.end() - 1 : position.begin());
        store(lines.indexOf(line, position, channel), lanes);
      };
      if (length >= width)
        b.peeledLoop(length, width, /*peelsFirst=*/!isChannelsLast, storeAt);
      else
        b.vectorLoop(length, width, 0, 1, storeAt);
    });
  });
}

} // namespace opweave::cpu
