// Which operand elements each op reads. The interpreter, the passes and the emitter all ask here.
#include "opweave/Dialect/Weave.h"

#include <set>

namespace opweave::weave {
namespace {

/// The ends of the shortest runs of axes, from `fromBegin` and `toBegin`, that hold equally many
/// elements. Where there are none, the ends of the shapes.
std::pair<size_t, size_t> matchingRuns(std::span<const Dim> from, size_t fromBegin,
                                       std::span<const Dim> to, size_t toBegin) {
  for (size_t fromEnd = fromBegin + 1; fromEnd <= from.size(); ++fromEnd) {
    Dim count = product(from.subspan(fromBegin, fromEnd - fromBegin)), other = 1;
    for (size_t toEnd = toBegin; toEnd <= to.size(); ++toEnd) {
      if (other == count)
        return {fromEnd, toEnd};
      other = toEnd < to.size() ? other * to[toEnd] : other;
    }
  }
  return {from.size(), to.size()};
}

std::vector<Read> readsOfEverything(mlir::Operation *op, VariableSource &variables) {
  std::vector<Read> reads;
  for (mlir::Value operand : op->getOperands())
    reads.push_back({operand, variables.next(shapeOf(operand))});
  return reads;
}

} // namespace

std::vector<Read> ElementwiseOp::getReads(const Index &index, VariableSource &) {
  std::vector<Read> reads;
  for (mlir::Value input : getInputs())
    reads.push_back({input, index});
  return reads;
}

// Axes that a reshape leaves alone keep their index, so they need no division.
Index indexBeforeReshape(const Index &index, const Shape &fromShape, const Shape &toShape) {
  std::span<const Dim> from = fromShape, to = toShape, position = index;
  Index source;
  for (size_t toBegin = 0; source.size() < from.size();) {
    auto [fromEnd, toEnd] = matchingRuns(from, source.size(), to, toBegin);
    Dim linear =
        linearize(position.subspan(toBegin, toEnd - toBegin), to.subspan(toBegin, toEnd - toBegin));
    llvm::append_range(source,
                       delinearize(linear, from.subspan(source.size(), fromEnd - source.size())));
    toBegin = toEnd;
  }
  return source;
}

std::vector<Read> ReshapeOp::getReads(const Index &index, VariableSource &) {
  return {{getInput(), indexBeforeReshape(index, shapeOf(getInput()), getType().getShape())}};
}

std::vector<Read> TransposeOp::getReads(const Index &index, VariableSource &) {
  return {{getInput(), unpermute(index, getPermutation())}};
}

std::vector<Read> BroadcastOp::getReads(const Index &index, VariableSource &) {
  Index source = index;
  for (auto [position, from, to] : llvm::zip(source, shapeOf(getInput()), getType().getShape()))
    if (from != to)
      position = position * min(max(from - 1, 0), 1);
  return {{getInput(), source}};
}

std::vector<Read> SliceOp::getReads(const Index &index, VariableSource &) {
  Index source = index;
  for (auto [position, start, step] : llvm::zip(source, getStarts(), getSteps()))
    position = start + position * step;
  return {{getInput(), source}};
}

std::vector<Read> PadOp::getReads(const Index &index, VariableSource &) {
  Read inside{getInput()};
  for (auto [position, size, before, after] :
       llvm::zip(index, shapeOf(getInput()), getBefore(), getAfter())) {
    inside.index.push_back(position - before);
    if (before != 0)
      inside.require(position - before);
    if (after != 0)
      inside.require(before + size - 1 - position);
  }
  return {inside, {getFill(), {}}};
}

std::vector<Read> ConcatOp::getReads(const Index &index, VariableSource &) {
  std::vector<Read> reads;
  Index source = index;
  for (mlir::Value input : getInputs()) {
    reads.push_back({input, source});
    source[getAxis()] = source[getAxis()] - shapeOf(input)[getAxis()];
    if (reads.size() < getInputs().size())
      reads.back().require(-1 - source[getAxis()]);
  }
  return reads;
}

std::vector<Read> WindowOp::getReads(const Index &index, VariableSource &) {
  size_t axes = getSizes().size(), rank = index.size() - axes;
  Index source(index.begin(), index.begin() + static_cast<int64_t>(rank));
  for (size_t i = 0; i < axes; ++i) {
    Dim &position = source[rank - axes + i];
    position = position * getStrides()[i] + index[rank + i] * getDilations()[i];
  }
  return {{getInput(), source}};
}

std::vector<Read> ReorderOp::getReads(const Index &index, VariableSource &) {
  return {{getInput(), index}};
}

Index GatherOp::getIndicesIndex(const Index &index) {
  auto first = index.begin() + static_cast<int64_t>(getAxis());
  return {first, first + getIndices().getType().getRank()};
}

Index GatherOp::getInputIndex(const Index &index, const Dim &position) {
  Index source = index;
  auto first = source.begin() + static_cast<int64_t>(getAxis());
  source.insert(source.erase(first, first + getIndices().getType().getRank()), position);
  return source;
}

std::vector<Read> GatherOp::getReads(const Index &index, VariableSource &variables) {
  return {{getInput(), getInputIndex(index, variables.next(shapeOf(getInput())[getAxis()]))},
          {getIndices(), getIndicesIndex(index)}};
}

std::vector<Read> ReduceOp::getReads(const Index &index, VariableSource &variables) {
  Index source = index;
  for (int64_t axis : getAxes())
    source[axis] = variables.next(shapeOf(getInput())[axis]);
  std::vector<Read> reads{{getInput(), source}};
  for (mlir::Value limit : getLimits())
    reads.push_back({limit, index});
  return reads;
}

std::vector<Read> ScatterOp::getReads(const Index &, VariableSource &variables) {
  return readsOfEverything(*this, variables);
}

std::vector<Read> ScanOp::getReads(const Index &, VariableSource &variables) {
  return readsOfEverything(*this, variables);
}

std::vector<Read> SortOp::getReads(const Index &, VariableSource &variables) {
  return readsOfEverything(*this, variables);
}

Read ConvOp::getInputRead(const Index &index, const Dim &inputChannel, const Index &tap) {
  Read read{getInput(), {index[0], inputChannel}};
  for (size_t i = 0; i < tap.size(); ++i) {
    Dim position = index[2 + i] * getStrides()[i] + tap[i] * getDilations()[i] - getBefore()[i];
    read.index.push_back(position);
    if (getBefore()[i] != 0)
      read.require(position);
    if (getAfter()[i] != 0)
      read.require(shapeOf(getInput())[2 + i] - 1 - position);
  }
  return read;
}

bool ConvOp::isPadded() {
  return llvm::any_of(llvm::concat<const Dim>(getBefore(), getAfter()),
                      [](const Dim &amount) { return amount != 0; });
}

bool ConvOp::isDepthwise() {
  const Shape &filter = shapeOf(getWeights());
  return filter[0] != 1 && filter[1] == 1 && filter[2] == 1 && !getWidens();
}

int64_t wordLengthOf(mlir::Operation *contraction) {
  return widens(contraction) ? 4 / typeOf(contraction->getOperand(0)).getElement().bytes : 1;
}

std::vector<Read> movementReads(mlir::Operation *op, const Index &index) {
  VariableSource unused;
  return llvm::cast<IndexedOp>(op).getReads(index, unused);
}

Read resolveView(mlir::Value value, const Index &index) {
  Read read{value, index};
  while (isView(read.value.getDefiningOp()))
    read = movementReads(read.value.getDefiningOp(), read.index)[0];
  return {read.value, std::move(read.index)};
}

std::vector<Read> traceReads(mlir::Value value, const Index &index, VariableSource &variables) {
  std::vector<Read> reads{{value, index}};
  std::set<std::pair<void *, std::string>> seen;
  for (size_t next = 0; next < reads.size(); ++next)
    if (auto op = reads[next].value.getDefiningOp<IndexedOp>())
      for (Read &read : op.getReads(Index(reads[next].index), variables))
        if (seen.emplace(read.value.getAsOpaquePointer(), str(read.index) + str(read.conditions))
                .second)
          reads.push_back(std::move(read));
  return reads;
}

std::optional<Read> largestInputRead(mlir::Value value, const Index &index,
                                     VariableSource &variables) {
  auto sizeOf = [](const Read &read) { return estimate(product(shapeOf(read.value))); };
  std::optional<Read> largest;
  for (const Read &read : traceReads(value, index, variables))
    if (llvm::isa<mlir::BlockArgument>(read.value) && (!largest || sizeOf(read) > sizeOf(*largest)))
      largest = read;
  return largest;
}

} // namespace opweave::weave
