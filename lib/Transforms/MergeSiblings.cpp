// Makes one contraction of several that read one input, such as attention's three projections:
//   f(x * w1 + b1), f(x * w2 + b2)  ->  slices of f(x * concat(w1, w2) + concat(b1, b2))
// Their epilogues must be alike, and their readers must be able to read a slice where it lies.
#include "Utilities.h"
#include "opweave/Dialect/KernelForms.h"
#include "opweave/Operators/Library.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

/// Each sibling's readers need kernels of their own, since each slice starts elsewhere.
constexpr size_t kMaxSiblings = 16;

/// A contraction with constant weights, and the ops after it that need nothing but constants.
struct Sibling {
  mlir::Operation *contraction;
  int64_t axis;
  /// A sibling that lacks either of these first steps gets a neutral one.
  mlir::Value bias, scale;
  /// The value after those two, and then each later one.
  std::vector<mlir::Value> values;

  bool isPerChannel(mlir::Value value) const {
    value = beforeBroadcast(value);
    Dim count = product(shapeOf(value));
    return value.getDefiningOp<ConstantOp>() && (count == 1 || count == shapeOf(value)[axis]);
  }
  int64_t positionOf(mlir::Value value) const { return llvm::find(values, value) - values.begin(); }
  const Dim &channels() const { return shapeOf(values[0])[axis]; }
};

/// If `value` is used just once, to apply `function` with a constant, steps past that.
mlir::Value takeStep(const Sibling &sibling, mlir::Value &value, Function function) {
  auto op = value.hasOneUse() ? llvm::dyn_cast<ElementwiseOp>(*value.user_begin()) : nullptr;
  if (!op || op.getFunction() != function)
    return nullptr;
  mlir::Value other = op.getInputs()[op.getInputs()[0] == value ? 1 : 0];
  if (!sibling.isPerChannel(other))
    return nullptr;
  value = op;
  return other;
}

std::optional<Sibling> asSibling(mlir::Operation *op) {
  if (!op->hasTrait<Contraction>() || !op->getOperand(1).getDefiningOp<ConstantOp>() ||
      !op->getOperand(1).hasOneUse())
    return std::nullopt;
  const Shape &weights = shapeOf(op->getOperand(1));
  bool isConv = llvm::isa<ConvOp>(op);
  if (isConv ? weights[0] != 1 : weights.size() != 2)
    return std::nullopt;
  mlir::Value value = op->getResult(0);
  Sibling sibling{op, channelAxisOf(op)};
  sibling.bias = takeStep(sibling, value, Function::Add);
  sibling.scale = takeStep(sibling, value, Function::Mul);

  llvm::SetVector<mlir::Value> reached(llvm::from_range, std::array{value});
  for (size_t i = 0; i < reached.size(); ++i)
    for (mlir::Operation *user : mlir::Value(reached[i]).getUsers())
      if (llvm::isa<ElementwiseOp>(user) && llvm::all_of(user->getOperands(), [&](mlir::Value x) {
            return reached.contains(x) || sibling.isPerChannel(x);
          }))
        reached.insert(user->getResult(0));
  sibling.values.assign(reached.begin(), reached.end());
  llvm::sort(sibling.values, [](mlir::Value a, mlir::Value b) {
    return a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
  });
  // Any other reader would have joined the epilogue, or needs a tensor of its own.
  for (mlir::Value each : sibling.values)
    for (mlir::OpOperand &use : each.getUses()) {
      mlir::Operation *user = use.getOwner();
      bool readsInPlace = isView(user) ? !isOutput(user->getResult(0))
                                       : user->hasTrait<Contraction>() && !use.getOperandNumber();
      if (each == sibling.values.back()
              ? !readsInPlace
              : !llvm::isa<ElementwiseOp>(user) || !reached.contains(user->getResult(0)))
        return std::nullopt;
    }
  return sibling;
}

bool areAlike(const Sibling &a, const Sibling &b) {
  auto withoutChannels = [](const Sibling &sibling) {
    Shape shape = shapeOf(sibling.contraction->getOperand(1));
    shape[1] = 1;
    return shape;
  };
  if (a.contraction->getAttrDictionary() != b.contraction->getAttrDictionary() ||
      withoutChannels(a) != withoutChannels(b) || a.values.size() != b.values.size())
    return false;
  for (auto [x, y] : llvm::drop_begin(llvm::zip(a.values, b.values))) {
    auto first = x.getDefiningOp<ElementwiseOp>(), second = y.getDefiningOp<ElementwiseOp>();
    if (first.getFunction() != second.getFunction() ||
        typeOf(x).getElement() != typeOf(y).getElement() ||
        !llvm::equal(first.getInputs(), second.getInputs(), [&](mlir::Value p, mlir::Value q) {
          return a.positionOf(p) == b.positionOf(q) &&
                 typeOf(p).getElement() == typeOf(q).getElement();
        }))
      return false;
  }
  return true;
}

void merge(std::span<const Sibling> siblings) {
  const Sibling &first = siblings[0];
  mlir::OpBuilder builder(first.contraction);
  auto locationOf = [&](auto &&valueOf) {
    llvm::SmallVector<mlir::Location> sources;
    for (const Sibling &sibling : siblings)
      sources.push_back(valueOf(sibling).getLoc());
    return builder.getFusedLoc(sources);
  };
  ops::Graph graph(builder,
                   locationOf([](const Sibling &s) { return s.contraction->getResult(0); }));
  auto hoisted = [&](mlir::Value constant) {
    if (first.contraction->isBeforeInBlock(constant.getDefiningOp()))
      constant.getDefiningOp()->moveBefore(&first.contraction->getBlock()->front());
    return Tensor(graph, constant);
  };
  std::vector<Tensor> weights;
  for (const Sibling &sibling : siblings)
    weights.push_back(hoisted(sibling.contraction->getOperand(1)));
  mlir::Value joinedWeights = ops::concat(weights, 1).value();
  mlir::Operation *joined = builder.clone(*first.contraction);
  joined->setLoc(joinedWeights.getLoc());
  joined->setOperand(1, joinedWeights);
  joined->getResult(0).setType(llvm::cast<TensorOp>(joined).inferType());
  Tensor result(graph, joined->getResult(0));

  auto joinConstants = [&](auto &&constantOf, double neutral) {
    auto small = [&](const Sibling &sibling) {
      return constantOf(sibling) ? hoisted(beforeBroadcast(constantOf(sibling)))
                                 : result.like(neutral);
    };
    if (Tensor same = small(first);
        product(same.shape()) == 1 && llvm::all_of(siblings, [&](const Sibling &sibling) {
          return small(sibling).value() == same.value();
        }))
      return ops::broadcastTo(same, result.shape());
    std::vector<Tensor> pieces;
    for (const Sibling &sibling : siblings)
      pieces.push_back(
          ops::broadcastTo(ops::alongAxis(small(sibling), 0, 1), {sibling.channels()}));
    return ops::broadcastTo(ops::alongAxis(ops::concat(pieces, 0), first.axis, result.rank()),
                            result.shape());
  };
  if (llvm::any_of(siblings, std::mem_fn(&Sibling::bias)))
    result = result + joinConstants(std::mem_fn(&Sibling::bias), -0.0);
  if (llvm::any_of(siblings, std::mem_fn(&Sibling::scale)))
    result = result * joinConstants(std::mem_fn(&Sibling::scale), 1);
  std::vector<Tensor> values{result};
  for (size_t i = 1; i < first.values.size(); ++i) {
    auto op = first.values[i].getDefiningOp<ElementwiseOp>();
    llvm::SmallVector<mlir::Value> operands;
    for (mlir::OpOperand &operand : op->getOpOperands()) {
      auto constantOf = [&](const Sibling &sibling) {
        return sibling.values[i].getDefiningOp()->getOperand(operand.getOperandNumber());
      };
      int64_t position = first.positionOf(operand.get());
      operands.push_back(
          (position < std::ssize(values) ? values[position] : joinConstants(constantOf, 0))
              .value());
    }
    values.push_back(graph.create<ElementwiseOp>(op.getType(), op.getFunction(), operands));
    values.back().value().setLoc(locationOf([&](const Sibling &s) { return s.values[i]; }));
  }

  Dim start;
  for (const Sibling &sibling : siblings) {
    mlir::Value piece = ops::take(values.back(), first.axis, start, sibling.channels()).value();
    piece.setLoc(builder.getUnknownLoc());
    mlir::Value(sibling.values.back()).replaceAllUsesWith(piece);
    start = start + sibling.channels();
  }
}

} // namespace

void mergeSiblings(mlir::func::FuncOp graph) {
  llvm::MapVector<mlir::Value, std::vector<std::vector<Sibling>>> familiesByInput;
  for (mlir::Operation &op : graph.front())
    if (std::optional<Sibling> sibling = asSibling(&op)) {
      auto &families = familiesByInput[op.getOperand(0)];
      auto family =
          llvm::find_if(families, [&](auto &some) { return areAlike(some[0], *sibling); });
      (family == families.end() ? families.emplace_back() : *family).push_back(*sibling);
    }
  for (auto &[input, families] : familiesByInput)
    for (std::span<const Sibling> family : families)
      for (size_t first = 0; first + 1 < family.size(); first += kMaxSiblings)
        merge(family.subspan(first, std::min(kMaxSiblings, family.size() - first)));
  eraseUnused(graph);
}

} // namespace opweave
