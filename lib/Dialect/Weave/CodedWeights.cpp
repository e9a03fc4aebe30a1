#include "opweave/Dialect/CodedWeights.h"

#include "opweave/Dialect/Constants.h"

#include <fmt/format.h>

namespace opweave::weave {
namespace {

mlir::Value firstArgumentUnder(mlir::Value value) {
  while (mlir::Operation *op = value.getDefiningOp())
    value = op->getOperand(0);
  return value;
}

HostTensor constantFor(mlir::Value argument) {
  mlir::Value input = argument.getParentBlock()->getParentOp()->getOperand(
      llvm::cast<mlir::BlockArgument>(argument).getArgNumber());
  return fromAttribute(input.getDefiningOp<ConstantOp>().getValue());
}

} // namespace

std::optional<CodedWeights> CodedWeights::of(mlir::Operation *contraction) {
  mlir::Operation *scaled = contraction->getOperand(1).getDefiningOp();
  auto sizes = scaled ? scaled->getAttrOfType<mlir::DenseI64ArrayAttr>(kDecodes) : nullptr;
  if (!sizes)
    return std::nullopt;
  CodedWeights coded{{sizes[0]},
                     sizes[1],
                     firstArgumentUnder(scaled->getOperand(0)),
                     firstArgumentUnder(scaled->getOperand(1))};
  if (auto centered = scaled->getOperand(0).getDefiningOp<ElementwiseOp>();
      centered && centered.getFunction() == Function::Sub)
    coded.zeros = firstArgumentUnder(centered.getInputs()[1]);
  if (auto position = contraction->getAttrOfType<mlir::IntegerAttr>(kInputSums)) {
    mlir::Operation *input =
        contraction->getOperand(0).getDefiningOp()->getOperand(0).getDefiningOp();
    coded.inputCodes = firstArgumentUnder(input->getOperand(0));
    coded.inputScales = firstArgumentUnder(input->getOperand(1));
    coded.inputSums = contraction->getBlock()->getArgument(position.getInt());
  }
  return coded;
}

std::string CodedWeights::describe() const {
  return fmt::format("{}int{} codes", inputCodes ? "int8 by " : "", word.bits);
}

HostTensor CodedWeights::decodeWith(const HostTensor &scaleValues, int64_t depth) const {
  int64_t columns = scaleValues.shape()[1];
  HostTensor packed = constantFor(words), weights(kFloat32, {depth, columns});
  std::vector<double> factors(columns), points(columns);
  for (int64_t k = 0; k < depth; ++k) {
    if (k % block == 0)
      scaleValues.read<double>(k / block * columns, factors);
    if (k % block == 0 && zeros)
      constantFor(zeros).read<double>(k / block * columns, points);
    const auto *from =
        reinterpret_cast<const uint32_t *>(packed.data()) + k / word.length() * columns;
    auto *to = reinterpret_cast<float *>(weights.data()) + k * columns;
    int64_t lowest = word.lowestBitOf(k % word.length());
    for (int64_t i = 0; i < columns; ++i)
      to[i] = (static_cast<float>(llvm::SignExtend32(from[i] >> lowest, word.bits)) -
               static_cast<float>(points[i])) *
              static_cast<float>(factors[i]);
  }
  return weights;
}

} // namespace opweave::weave
