// Everything that only copies elements.
#include "Evaluate.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Support/Error.h"

namespace opweave::interpreter {
namespace {

/// `linear` as a function of `index`, in numbers.
Strided walkOf(Dim linear, const Index &index, const SymbolValues &symbols) {
  Strided walk;
  for (const Dim &variable : index) {
    walk.strides.push_back(evaluate(linear.strideAlong(variable).value_or(0), symbols));
    linear = linear.substitute(variable, 0);
  }
  walk.start = evaluate(linear, symbols);
  return walk;
}

struct Selection {
  Strided elements;
  std::vector<Strided> conditions;
};

Selection select(weave::Read read, const Index &index, const SymbolValues &symbols,
                 const HostTensor &tensor) {
  Shape shape = toShape(tensor.shape());
  for (auto [position, size] : llvm::zip(read.index, shape)) {
    read.require(position);
    read.require(size - 1 - position);
  }
  Selection selection{walkOf(linearize(read.index, shape), index, symbols)};
  for (const Dim &condition : read.conditions)
    selection.conditions.push_back(walkOf(condition, index, symbols));
  return selection;
}

} // namespace

void copyRead(const weave::Read &read, const Index &index, const SymbolValues &symbols,
              const HostTensor &source, HostTensor &result) {
  Selection from = select(read, index, symbols, source);
  copyStrided(result.shape(), source, from.elements, result, {0, rowMajorStrides(result.shape())},
              from.conditions);
}

void evaluateMovement(mlir::Operation *op, Operands operands, const SymbolValues &symbols,
                      HostTensor &result) {
  Index index = VariableSource().next(toShape(result.shape()));
  std::vector<weave::Read> reads = weave::movementReads(op, index);
  // The first read that applies wins, so it is copied last.
  for (const weave::Read &read : llvm::reverse(reads)) {
    auto position = llvm::find(op->getOperands(), read.value) - op->operand_begin();
    copyRead(read, index, symbols, operands[position], result);
  }
}

void evaluateGather(int64_t axis, const HostTensor &input, const HostTensor &indices,
                    HostTensor &result) {
  std::span<const int64_t> shape = input.shape();
  int64_t size = shape[axis], bytes = countOf(shape.subspan(axis + 1)) * input.type().bytes;
  std::vector<int64_t> positions = indices.values<int64_t>();
  char *target = result.data();
  for (int64_t outer = 0, count = countOf(shape.first(axis)); outer < count; ++outer)
    for (int64_t position : positions) {
      if (position < 0 || position >= size)
        fail("an index is out of range for a size of {}", size);
      target = std::copy_n(input.data() + (outer * size + position) * bytes, bytes, target);
    }
}

void unpack(const HostTensor &stored, const Layout &layout, HostTensor &result) {
  Index index = VariableSource().next(toShape(stored.shape()));
  Selection to = select({{}, layout.logicalIndex(index)}, index, {}, result);
  copyStrided(stored.shape(), stored, {0, rowMajorStrides(stored.shape())}, result, to.elements,
              to.conditions);
}

} // namespace opweave::interpreter

opweave::HostTensor opweave::pack(const HostTensor &tensor, const Layout &layout) {
  Shape shape = layout.storedShape(interpreter::toShape(tensor.shape()));
  HostTensor stored(tensor.type(), evaluate(shape, {}));
  Index index = VariableSource().next(shape);
  interpreter::copyRead({{}, layout.logicalIndex(index)}, index, {}, tensor, stored);
  return stored;
}
