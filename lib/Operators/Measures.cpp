#include "opweave/Operators/Measures.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Library.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/Limits.h"

namespace opweave::ops {
namespace {

using namespace weave;

constexpr llvm::StringLiteral kNumbers = "weave.numbers";

/// One element of a tensor, followed back to where it is computed. Nodes that take it through
/// different reshapes and concats then get the same symbols.
class Element {
public:
  Element(Tensor x, int64_t position)
      : graph(x.graph()), read{x.value(), delinearize(position, x.shape())},
        known(evaluateSize(read.value, read.index)) {
    while (!known && stepBack())
      ;
  }

  /// The element if it is positive, or with `isNegated` its negation if that is. Otherwise 0.
  Dim part(bool isNegated) const {
    if (known)
      return max(isNegated ? *known * -1 : *known, 0);
    int64_t position = linearize(read.index, shapeOf(read.value)).constant();
    mlir::Region *here = graph.builder.getInsertionBlock()->getParent();
    for (mlir::Operation *user : read.value.getUsers())
      if (auto earlier = llvm::dyn_cast<MeasureOp>(user);
          earlier && std::cmp_equal(earlier.getPosition(), position) &&
          earlier.getNegated() == isNegated && earlier->getParentRegion()->isAncestor(here))
        return Dim::symbol(earlier.getSymbol().str());
    Dim symbol = newSymbol(graph);
    defineSymbol(symbol, {graph, read.value}, position, isNegated);
    return symbol;
  }

  Dim asCount() const {
    graph.require(known ? *known : part(true) * -1, "a size must not be negative");
    return known ? *known : part(false);
  }

private:
  bool stepBack() {
    mlir::Operation *op = read.value.getDefiningOp();
    if (!op || !op->hasTrait<Movement>())
      return false;
    Read source = movementReads(op, read.index)[0];
    if (!source.conditions.empty() || !isConstant(source.index) ||
        !isConstant(shapeOf(source.value)) ||
        product(shapeOf(source.value)).constant() > limits::kSizeElements)
      return false;
    read = source;
    return true;
  }

  Graph &graph;
  Read read;
  std::optional<Dim> known;
};

} // namespace

Shape measureSizes(Tensor x) {
  if (std::optional<Shape> known = evaluateSizes(x.value()))
    return *known;
  if (!isConstant(x.shape()) || product(x.shape()).constant() > limits::kSizeElements)
    fail("a list of sizes must have a fixed length, of at most {}, and this one is {}; fix the "
         "model's sizes with --shape",
         limits::kSizeElements, x.type().describe());
  x = cast(x, kInt64);
  Shape sizes;
  for (int64_t i = 0; i < product(x.shape()).constant(); ++i)
    sizes.push_back(Element(x, i).asCount());
  return sizes;
}

Dim measure(Tensor x) { return Element(cast(reshape(x, {}), kInt64), 0).part(false); }

void requireTrue(Tensor condition, const std::string &message) {
  condition.graph().require(measure(condition) - 1, message);
}

Dim newSymbol(Graph &graph) {
  // No model's symbol starts with an underscore.
  return Dim::symbol(fmt::format("_size{}", nextNumber(graph, "symbols")));
}

void defineSymbol(const Dim &symbol, Tensor x, int64_t position, bool isNegated) {
  MeasureOp::create(x.graph().builder, x.graph().location, symbol.str(), x.value(), position,
                    isNegated);
}

int64_t nextNumber(Graph &graph, llvm::StringRef counter) {
  auto model =
      graph.builder.getInsertionBlock()->getParent()->getParentOfType<mlir::func::FuncOp>();
  mlir::NamedAttrList numbers(model->getAttrOfType<mlir::DictionaryAttr>(kNumbers));
  auto used = llvm::dyn_cast_if_present<mlir::IntegerAttr>(numbers.get(counter));
  int64_t number = used ? used.getInt() : 0;
  numbers.set(counter, graph.builder.getI64IntegerAttr(number + 1));
  model->setAttr(kNumbers, numbers.getDictionary(graph.context()));
  return number;
}

void forgetNumbers(mlir::Operation *model) { model->removeAttr(kNumbers); }

} // namespace opweave::ops
