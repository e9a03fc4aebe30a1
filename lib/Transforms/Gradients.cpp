// Extends a model with its backward graph. Each float output `y` gets an input `y.grad`, and each
// chosen input or weight `w` an output `w.grad`.
#include "Utilities.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Encodings.h"
#include "opweave/Support/Json.h"

#include "llvm/ADT/StringExtras.h"

namespace opweave {
namespace {

using namespace weave;

mlir::Value findVariable(mlir::func::FuncOp graph, const std::string &name) {
  std::vector<std::string> names;
  mlir::Value found;
  for (auto [port, input] : llvm::zip(inputsOf(graph), graph.getArguments()))
    found = names.emplace_back(port.name) == name ? input : found;
  for (ConstantOp constant : graph.getOps<ConstantOp>())
    if (std::optional<std::string> weight = weightName(constant.getLoc()))
      found = names.emplace_back(*weight) == name ? constant : found;
  if (!found)
    fail("--gradients names '{}', which is not an input or a weight that the model uses{}", name,
         didYouMean(name, names));
  if (!isReal(typeOf(found).getElement()))
    fail("--gradients names '{}', which is {} and so has no gradient", name,
         typeOf(found).describe());
  return found;
}

} // namespace

void addGradients(mlir::func::FuncOp graph, std::span<const std::string> names) {
  auto terminator = llvm::cast<mlir::func::ReturnOp>(graph.front().getTerminator());
  mlir::OpBuilder builder(terminator);
  ops::Graph backward(builder,
                      nodeLocation(graph.getContext(), "gradient of", llvm::join(names, ", ")));
  auto gradientPort = [&](const std::string &name) {
    return portAttributes(graph.getContext(), name + ".grad");
  };

  std::vector<ops::Tensor> variables, outputs, seeds;
  for (const std::string &name : names) {
    if (llvm::count(names, name) > 1)
      fail("--gradients names '{}' twice", name);
    if (std::ranges::count(outputsOf(graph), name + ".grad", &Port::name) > 0)
      fail("--gradients needs the output name '{}.grad', which is taken", name);
    variables.emplace_back(backward, findVariable(graph, name));
  }
  for (auto [port, value] : llvm::zip(outputsOf(graph), terminator.getOperands())) {
    if (!isReal(port.type.getElement()))
      continue;
    outputs.emplace_back(backward, value);
    if (std::ranges::count(inputsOf(graph), port.name + ".grad", &Port::name) > 0)
      fail("--gradients needs the input name '{}.grad', which is taken", port.name);
    unsigned position = graph.getNumArguments();
    std::ignore =
        graph.insertArgument(position, port.type, gradientPort(port.name), graph.getLoc());
    seeds.emplace_back(backward, graph.getArgument(position));
  }
  for (auto [name, gradient] : llvm::zip(names, ops::gradients(outputs, seeds, variables))) {
    terminator.getOperandsMutable().append(gradient.value());
    std::ignore = graph.insertResult(graph.getNumResults(), gradient.type(), gradientPort(name));
  }
  eraseUnused(graph);
}

} // namespace opweave
