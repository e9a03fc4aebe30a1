// Gives inputs and outputs the formats that `--layout` names. Such a port becomes the row-major
// array that stores the tensor, and ordinary ops convert between the two, so later passes, the
// artifact and the runtime know nothing of formats.
#include "Utilities.h"
#include "opweave/Operators/Storage.h"
#include "opweave/Support/Json.h"

namespace opweave {
namespace {

using namespace weave;
using mlir::func::FuncOp;

void fixInput(mlir::BlockArgument input, const StorageFormat &format, mlir::Location location) {
  std::vector<mlir::OpOperand *> uses;
  for (mlir::OpOperand &use : input.getUses())
    uses.push_back(&use);
  auto builder = mlir::OpBuilder::atBlockBegin(input.getOwner());
  ops::Graph graph(builder, location);
  TensorType type = typeOf(input);
  input.setType(ops::storedType(type, format));
  mlir::Value tensor = ops::fromStored({graph, input}, type, format).value();
  for (mlir::OpOperand *use : uses)
    use->set(tensor);
}

void fixOutput(mlir::OpOperand &output, const StorageFormat &format, mlir::Location location) {
  mlir::OpBuilder builder(output.getOwner());
  ops::Graph graph(builder, location);
  output.set(ops::toStored({graph, output.get()}, format).value());
}

/// An input that the model returns as it is has one name for both ports.
void fixPortsNamed(FuncOp graph, const std::string &name, const StorageFormat &format) {
  mlir::Location location = nodeLocation(graph.getContext(), "layout of", name);
  std::vector<std::string> names;
  for (auto [port, input] : llvm::zip(inputsOf(graph), graph.getArguments()))
    if (names.emplace_back(port.name) == name)
      fixInput(input, format, location);
  for (auto [port, output] :
       llvm::zip(outputsOf(graph), graph.front().getTerminator()->getOpOperands()))
    if (names.emplace_back(port.name) == name)
      fixOutput(output, format, location);
  if (!llvm::is_contained(names, name))
    fail("the model has no input or output '{}'{}", name, didYouMean(name, names));
}

/// A run learns a size only from an input axis of just that size. The function's type still has
/// the tensors' shapes here, while its arguments have the stored ones.
void checkSizesStayKnown(FuncOp graph) {
  auto isKnown = [&](const Dim &size) {
    return llvm::any_of(graph.getArguments(), [&](mlir::Value input) {
      return llvm::is_contained(shapeOf(input), size);
    });
  };
  for (const Port &port : inputsOf(graph))
    for (const Dim &size : port.type.getShape())
      if (size.isSymbol() && !isKnown(size))
        fail("the stored shape does not tell the size '{0}'; fix it, as in --dim {0}=16",
             size.str());
}

} // namespace

void fixPorts(FuncOp graph, std::span<const std::string> layouts) {
  std::vector<llvm::StringRef> fixed;
  for (const std::string &argument : layouts) {
    auto [name, format] = llvm::StringRef(argument).rsplit('=');
    if (format.empty())
      fail("'{}' is not of the form --layout NAME=TAG[:TYPE[:nearest|down]]", argument);
    if (llvm::is_contained(fixed, name))
      fail("--layout names '{}' twice", name.str());
    fixed.push_back(name);
    inFile("--layout " + argument, [&] {
      fixPortsNamed(graph, name.str(), StorageFormat::parse(format));
      checkSizesStayKnown(graph);
    });
  }
  graph.setType(mlir::FunctionType::get(graph.getContext(), graph.front().getArgumentTypes(),
                                        graph.front().getTerminator()->getOperandTypes()));
  eraseUnused(graph);
}

} // namespace opweave
