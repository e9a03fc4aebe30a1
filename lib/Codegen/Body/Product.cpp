#include "opweave/Codegen/Product.h"

namespace opweave::codegen {

using namespace weave;

Product::Product(mlir::Operation *contraction)
    : op(contraction), element(typeOf(op->getResult(0)).getElement()),
      inputElement(typeOf(op->getOperand(0)).getElement()),
      weightsElement(typeOf(op->getOperand(1)).getElement()), wordLength(wordLengthOf(op)) {
  const Shape &weights = shapeOf(op->getOperand(1)), &result = shapeOf(op->getResult(0));
  if (llvm::isa<ConvOp>(op)) {
    batchShape = {weights[0]};
    columns = weights[1];
    depth = weights[2];
    taps.assign(weights.begin() + 3, weights.end());
    rowShape = result;
    rowShape.erase(rowShape.begin() + 1);
  } else {
    batchShape.assign(weights.begin(), weights.end() - 2);
    depth = weights[batchShape.size()];
    columns = weights.back();
    rowShape.assign(result.begin() + std::ssize(batchShape), result.end() - 1);
  }
  depth = floorDiv(depth, wordLength);
  batches = product(batchShape);
  rows = product(rowShape);
}

Index Product::resultIndex(const Dim &batch, const Dim &row, const Dim &column) const {
  Index index = delinearize(row, rowShape);
  if (llvm::isa<ConvOp>(op)) {
    index.insert(index.begin() + 1, batch * columns + column);
    return index;
  }
  Index leading = delinearize(batch, batchShape);
  index.insert(index.begin(), leading.begin(), leading.end());
  index.push_back(column);
  return index;
}

Read Product::inputRead(const Dim &batch, const Dim &row, const Index &tap, const Dim &k) const {
  if (auto conv = llvm::dyn_cast<ConvOp>(op))
    return conv.getInputRead(resultIndex(batch, row, 0), batch * channels() + k, tap);
  return {op->getOperand(0), resultIndex(batch, row, k)};
}

Index Product::weightsIndex(const Dim &batch, const Dim &column, const Index &tap,
                            const Dim &k) const {
  Index index = delinearize(batch, batchShape);
  llvm::append_range(index, llvm::isa<ConvOp>(op) ? Index{column, k} : Index{k, column});
  llvm::append_range(index, tap);
  return index;
}

} // namespace opweave::codegen
