#include "Stage.h"

#include "opweave/Codegen/Arithmetic.h"
#include "opweave/Dialect/KernelForms.h"

namespace opweave::cpu {

using namespace codegen;
using namespace weave;

Stage::Stage(KernelContext &kernel, mlir::Operation *contraction, int64_t rows, int64_t channels)
    : lines(Lines::of(contraction).value()), kernel(kernel), input(contraction->getOperand(0)),
      channels(channels), wordLength(wordLengthOf(contraction)) {
  ElementType element = typeOf(input).getElement();
  memory =
      kernel.b.stackArray(kernel.b.registerType(element),
                          lines.capacityFor(rows) * product(lines.inner).constant() * channels);
  if (lines.inner.empty())
    return;
  VariableSource probes;
  Index index = probes.next(shapeOf(input));
  std::optional<Read> source = largestInputRead(input, index, probes);
  hasLanesOfChannels =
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
         (hasLanesOfChannels || wordLength > 1 ? position * channels + channel
                                               : channel * positions + position);
}

void Stage::store(const Index &index, const Lanes &lanes) {
  CpuBuilder &b = kernel.b;
  ElementType element = typeOf(input).getElement();
  if (hasLanesOfChannels || wordLength == 1)
    return b.store(kernel.body.compute(input, index, lanes), memory, element, offsetOf(index),
                   lanes);
  // Lanes run along the line, so each puts a word together.
  mlir::Value words = b.integer(b.getI32Type(), 0);
  for (int64_t i = 0; i < wordLength; ++i) {
    Index part = index;
    part[lines.channelAxis] = part[lines.channelAxis] + i;
    mlir::Value bits = emitCast(b, kernel.body.compute(input, part, lanes),
                                element.bytes == 1 ? kUInt8 : kUInt16, kUInt32);
    bits = emitFunction(b, Function::ShiftLeft, kUInt32,
                        {bits, b.integer(b.getI32Type(), 8 * element.bytes * i)});
    words = emitFunction(b, Function::Or, kUInt32, {words, bits});
  }
  b.store(words, memory, kUInt32, floorDiv(offsetOf(index), wordLength), lanes);
}

void Stage::fill() {
  CpuBuilder &b = kernel.b;
  int64_t width = kernel.target.lanesOf(typeOf(input).getElement());
  int64_t step = hasLanesOfChannels ? 1 : wordLength;
  Shape extents = lines.inner;
  extents.insert(hasLanesOfChannels ? extents.end() : extents.begin(), channels / step);
  int64_t length = extents.back().constant();
  extents.pop_back();
  b.loop(firstLine, endLine, product(lines.outer), [&](const Dim &line) {
    b.unrolledLoops(extents, 1, [&](const Index &outer) {
      auto storeAt = [&](const Dim &innermost, const Lanes &lanes) {
        Index position = outer;
        position.push_back(innermost);
        Dim channel = hasLanesOfChannels ? position.back() : position.front();
        position.erase(hasLanesOfChannels ? position.end() - 1 : position.begin());
        store(lines.indexOf(line, position, channel * step), lanes);
      };
      if (length >= width)
        b.peeledLoop(length, width, /*peelsFirst=*/!hasLanesOfChannels, storeAt);
      else
        b.vectorLoop(length, width, 0, 1, storeAt);
    });
  });
}

} // namespace opweave::cpu
