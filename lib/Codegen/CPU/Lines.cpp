#include "Lines.h"

#include "opweave/Dialect/KernelForms.h"

#include "llvm/Support/MathExtras.h"

namespace opweave::cpu {

using namespace weave;

std::optional<Lines> Lines::of(mlir::Operation *contraction) {
  auto conv = llvm::dyn_cast<ConvOp>(contraction);
  Lines lines;
  lines.outer = shapeOf(contraction->getOperand(0));
  lines.channelAxis = channelAxisOf(contraction);
  if (!lines.outer[lines.channelAxis].isConstant())
    return std::nullopt;
  lines.outer.erase(lines.outer.begin() + static_cast<int64_t>(lines.channelAxis));
  if (!conv || (isPointwise(conv) && !conv.isDepthwise()))
    return lines;

  std::span<const Dim> result = conv.getType().getShape();
  lines.hasTaps = true;
  lines.stride = conv.getStrides()[0];
  lines.span = (shapeOf(conv.getWeights())[3].constant() - 1) * conv.getDilations()[0] + 1;
  if (!isConstant(std::span(lines.outer).subspan(1)) || !isConstant(result.subspan(2)))
    return std::nullopt;
  for (const Dim &padding : {conv.getBefore()[0], conv.getAfter()[0]})
    if (!padding.isConstant() || padding.constant() >= lines.span)
      return std::nullopt;
  lines.before = conv.getBefore()[0].constant();
  lines.resultLines = result[2].constant();
  lines.rowsPerLine = product(result.subspan(3)).constant();
  lines.inner.assign(lines.outer.begin() + 2, lines.outer.end());
  lines.outer.resize(2);
  return lines;
}

Dim Lines::at(const Dim &row, int64_t tapOffset) const {
  if (!hasTaps)
    return row;
  Index line = delinearize(floorDiv(row, rowsPerLine), Shape{outer[0], resultLines});
  return line[0] * outer[1] + min(max(line[1] * stride + tapOffset - before, 0), outer[1] - 1);
}

int64_t Lines::capacityFor(int64_t rows) const {
  if (!hasTaps)
    return rows;
  int64_t steps = llvm::divideCeilSigned(rows - 1, rowsPerLine);
  int64_t height = outer[1].constant(), needed = steps * stride + span;
  if (outer[0] == 1)
    return std::min(needed, height);
  // From one image to the next, it may pass more lines than a stride.
  return needed + llvm::divideCeilSigned(steps, resultLines) *
                      std::max<int64_t>(height - resultLines * stride, 0);
}

Index Lines::indexOf(const Dim &line, const Index &position, const Dim &channel) const {
  Index index = delinearize(line, outer);
  llvm::append_range(index, position);
  index.insert(index.begin() + static_cast<int64_t>(channelAxis), channel);
  return index;
}

Dim Lines::lineOf(const Index &index) const {
  Index rest = index;
  rest.erase(rest.begin() + static_cast<int64_t>(channelAxis));
  return linearize(rest, outer);
}

Index Lines::positionOf(const Index &index) const {
  return {index.end() - std::ssize(inner), index.end()};
}

} // namespace opweave::cpu
