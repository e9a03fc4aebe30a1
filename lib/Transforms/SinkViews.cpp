// Moves the transposes and reshapes that exporters leave toward the outputs, until they cancel or
// a reader absorbs them. What follows a contraction then works on its own axes, and can fuse.
//   f(view(conv), y)              ->  view(f(conv, undo(y)))
//   concat(transpose(conv), y)    ->  transpose(concat(conv, undo(y)))
//   pad(transpose(x))             ->  transpose(pad(x))
//   matmul(flatten(image), w)     ->  matmul(flatten(channels last of image), w with its rows so)
//   matmul(transpose(x), tiny w)  ->  a sum of slices of x, each times a row of w
#include "Utilities.h"
#include "opweave/Operators/Library.h"

#include "llvm/ADT/TypeSwitch.h"

namespace opweave {
namespace {

using namespace weave;
using ops::Tensor;

/// So few columns would leave most lanes idle, in the product and in its neighbours.
constexpr int64_t kMaxTinySize = 8;

/// Transposes and reshapes of `source`, the last one first.
struct Views {
  explicit Views(mlir::Value value) : source(value) {
    for (; llvm::isa_and_present<TransposeOp, ReshapeOp>(source.getDefiningOp());
         source = steps.back()->getOperand(0))
      steps.push_back(source.getDefiningOp());
  }

  Tensor apply(Tensor x) const {
    for (mlir::Operation *step : llvm::reverse(steps))
      if (auto transpose = llvm::dyn_cast<TransposeOp>(step))
        x = ops::transpose(x, transpose.getPermutation());
      else
        x = reshaped(x, shapeOf(step->getResult(0)));
    return x;
  }

  Tensor undo(Tensor x) const {
    for (mlir::Operation *step : steps) {
      if (auto transpose = llvm::dyn_cast<TransposeOp>(step))
        x = ops::transpose(x, unpermute(identityOrder(x.rank()), transpose.getPermutation()));
      else
        x = reshaped(x, shapeOf(step->getOperand(0)));
      x = {x.graph(), simplified(x.value())};
    }
    return x;
  }

  mlir::Value source;
  std::vector<mlir::Operation *> steps;

private:
  /// The sizes are already known to fit.
  static Tensor reshaped(Tensor x, const Shape &shape) {
    return x.graph().create<ReshapeOp>(x.type().withShape(shape), x.value());
  }
};

class Sinker {
public:
  explicit Sinker(mlir::func::FuncOp graph) : builder(graph.getContext()) {}

  void visit(mlir::Operation *op) {
    builder.setInsertionPoint(op);
    ops::Graph graph(builder, op->getLoc());
    mlir::Value result = op->getResult(0);
    mlir::Value replacement =
        llvm::TypeSwitch<mlir::Operation *, mlir::Value>(op)
            .Case<ElementwiseOp, ConcatOp, PadOp, MatmulOp>(
                [&](auto typed) { return rewrite(typed, graph); })
            .Case<TransposeOp, ReshapeOp>([&](auto) { return simplified(result); })
            .Default(result);
    if (replacement == result)
      return note(op);
    result.replaceAllUsesWith(replacement);
    op->erase();
  }

private:
  void note(mlir::Operation *op) {
    descendants.visit(op);
    auto isImage = [&](mlir::Value operand) { return images.contains(operand); };
    if (llvm::isa<ConvOp>(op) ||
        (!llvm::isa<MatmulOp, TransposeOp>(op) && llvm::any_of(op->getOperands(), isImage)))
      images.insert(op->getResult(0));
  }

  /// Of the operands that view a contraction's descendant, that of the latest.
  std::optional<Views> leadingViews(mlir::Operation *op) const {
    std::optional<Views> latest;
    for (mlir::Value operand : op->getOperands())
      if (Views views(operand); descendants.contains(views.source) &&
                                (!latest || latest->source.getDefiningOp()->isBeforeInBlock(
                                                views.source.getDefiningOp())))
        latest = views;
    return latest && !latest->steps.empty() ? latest : std::nullopt;
  }

  /// Whether the contraction's lanes would read `operand` without dividing its index.
  static bool isEasyToRead(Tensor operand) {
    mlir::Operation *op = operand.value().getDefiningOp();
    if (llvm::isa_and_present<BroadcastOp>(Views(operand.value()).source.getDefiningOp()))
      return llvm::isa<BroadcastOp>(op);
    Index index = VariableSource().next(operand.shape());
    Read read = resolveView(operand.value(), index);
    return index.empty() || llvm::all_of(read.index, [&](const Dim &position) {
             return position.strideAlong(index.back()).has_value();
           });
  }

  mlir::Value rewrite(ElementwiseOp op, ops::Graph &graph) {
    std::optional<Views> views = leadingViews(op);
    if (!views || !llvm::all_of(views->steps[0]->getUsers(), [](mlir::Operation *user) {
          return llvm::isa<ElementwiseOp, TransposeOp>(user) || user->use_empty();
        }))
      return op;
    llvm::SmallVector<mlir::Value> operands;
    for (mlir::Value input : op.getInputs()) {
      Tensor operand = views->undo({graph, input});
      if (!isEasyToRead(operand))
        return op;
      operands.push_back(operand.value());
    }
    Tensor moved = graph.create<ElementwiseOp>(op.getType(), op.getFunction(), operands);
    note(moved.value().getDefiningOp());
    return views->apply(moved).value();
  }

  mlir::Value rewrite(ConcatOp op, ops::Graph &graph) {
    std::optional<Views> views = leadingViews(op);
    auto transpose =
        views && views->steps.size() == 1 ? llvm::dyn_cast<TransposeOp>(views->steps[0]) : nullptr;
    if (!transpose)
      return op;
    std::vector<Tensor> pieces;
    for (mlir::Value input : op.getInputs())
      pieces.push_back(views->undo({graph, input}));
    Tensor moved = ops::concat(pieces, transpose.getPermutation()[op.getAxis()]);
    return views->apply(moved).value();
  }

  static mlir::Value rewrite(PadOp op, ops::Graph &graph) {
    auto transpose = op.getInput().getDefiningOp<TransposeOp>();
    if (!transpose)
      return op;
    std::vector<int64_t> order = transpose.getPermutation();
    Tensor moved =
        graph.create<PadOp>(op.getType(), transpose.getInput(), op.getFill(),
                            unpermute(op.getBefore(), order), unpermute(op.getAfter(), order));
    return ops::transpose(moved, order).value();
  }

  /// Mixing a few planes, such as an attention's heads, needs no new order of them in memory.
  static std::optional<Tensor> mixedPlanes(MatmulOp op, ops::Graph &graph) {
    auto transpose = op.getInput().getDefiningOp<TransposeOp>();
    Tensor x(graph, op.getInput()), weights(graph, op.getWeights());
    if (!transpose || transpose.getPermutation().back() == x.rank() - 1 || weights.rank() != 2 ||
        x.element() != kFloat32 || llvm::any_of(weights.shape(), [](const Dim &size) {
          return !size.isConstant() || size.constant() > kMaxTinySize;
        }))
      return std::nullopt;
    std::optional<Tensor> total;
    for (int64_t k = 0; k < weights.size(0).constant(); ++k) {
      Tensor term = ops::take(x, -1, k, 1) * ops::take(weights, 0, k, 1);
      total = total ? *total + term : term;
    }
    return total;
  }

  mlir::Value rewrite(MatmulOp op, ops::Graph &graph) {
    if (std::optional<Tensor> mixed = mixedPlanes(op, graph))
      return mixed->value();
    auto flatten = op.getInput().getDefiningOp<ReshapeOp>();
    if (!flatten || !images.contains(flatten.getInput()) || flatten.getType().getRank() != 2 ||
        !op.getWeights().getDefiningOp<ConstantOp>() || !op.getWeights().hasOneUse())
      return op;
    Tensor image(graph, flatten.getInput()), weights(graph, op.getWeights());
    if (image.rank() < 3 || image.size(0) != flatten.getType().getShape()[0] ||
        !isConstant(std::span(image.shape()).subspan(1)) || image.size(1) == weights.size(0))
      return op;
    Dim pixels = floorDiv(weights.size(0), image.size(1));
    Tensor rows =
        ops::transpose(ops::reshape(weights, {image.size(1), pixels, weights.size(1)}), {1, 0, 2});
    op.getWeightsMutable().assign(ops::reshape(rows, weights.shape()).value());
    image = ops::transpose(image, Layout::channelsLast(image.rank()).order(image.rank()));
    op.getInputMutable().assign(ops::reshape(image, flatten.getType().getShape()).value());
    return op;
  }

  mlir::OpBuilder builder;
  Descendants descendants;
  /// What comes from a convolution with its axes still in order, and so will lie channels-last.
  llvm::DenseSet<mlir::Value> images;
};

} // namespace

void sinkViews(mlir::func::FuncOp graph) {
  Sinker sinker(graph);
  for (mlir::Operation *op : snapshot(graph))
    if (llvm::isa<TensorOp>(op))
      sinker.visit(op);
  eraseUnused(graph);
}

} // namespace opweave
