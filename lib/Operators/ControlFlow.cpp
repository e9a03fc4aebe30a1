#include "opweave/Operators/ControlFlow.h"

#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Measures.h"

namespace opweave::ops {
namespace {

using namespace weave;

/// A block that is being built, and is not yet known to be wanted.
class Draft {
public:
  explicit Draft(Graph &graph)
      : graph(graph),
        holder(LoopOp::create(graph.builder, graph.location, {}, mlir::ValueRange())) {
    holder.getRegion().emplaceBlock();
  }
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft() { holder.erase(); }

  template <typename Action>
  auto build(Action &&action) {
    mlir::OpBuilder::InsertionGuard guard(graph.builder);
    graph.builder.setInsertionPointToEnd(holder.getBody());
    return action();
  }

  Tensor addArgument(TensorType type) {
    return {graph, holder.getBody()->addArgument(type, graph.location)};
  }

  /// Moves the ops to where the graph is being built.
  void keep() {
    graph.builder.getInsertionBlock()->getOperations().splice(graph.builder.getInsertionPoint(),
                                                              holder.getBody()->getOperations());
  }

  void finishAs(mlir::Region &region, const Tensors &yielded) {
    build([&] { YieldOp::create(graph.builder, graph.location, valuesOf(yielded)); });
    region.takeBody(holder.getRegion());
  }

  static llvm::SmallVector<mlir::Value> valuesOf(const Tensors &tensors) {
    return llvm::map_to_vector(tensors, std::mem_fn(&Tensor::value));
  }

private:
  Graph &graph;
  LoopOp holder;
};

/// The axes of some values whose sizes cross a region's border as data.
class OpenSizes {
public:
  /// Opens those in which `a` and `b` differ, and tells whether any was not yet open.
  bool openWhereDifferent(const Tensors &a, const Tensors &b) {
    size_t before = axes.size();
    for (size_t i = 0; i < a.size(); ++i)
      for (int64_t axis = 0; axis < a[i].rank(); ++axis)
        if (a[i].size(axis) != b[i].size(axis))
          axes.insert({i, axis});
    return axes.size() > before;
  }

  /// `values`, and after them a vector of their open sizes.
  Tensors withSizes(Tensors values) const {
    Shape sizes;
    for (auto [i, axis] : axes)
      sizes.push_back(values[i].size(axis));
    if (!axes.empty())
      values.push_back(values[0].graph().sizes(sizes));
    return values;
  }

  /// The types that `values`, which come from `withSizes`, have beyond the border.
  llvm::SmallVector<mlir::Type> typesBeyond(const Tensors &values) const {
    llvm::SmallVector<mlir::Type> types(mlir::ValueRange(Draft::valuesOf(values)).getTypes());
    for (auto [i, axis] : axes) {
      Shape shape = llvm::cast<TensorType>(types[i]).getShape();
      shape[axis] = newSymbol(values[i].graph());
      types[i] = values[i].type().withShape(shape);
    }
    return types;
  }

  /// Defines the symbols in those types, and drops the vector.
  Tensors receive(Tensors values) const {
    for (auto [position, open] : llvm::enumerate(axes))
      defineSymbol(values[open.first].size(open.second), values.back(),
                   static_cast<int64_t>(position));
    if (!axes.empty())
      values.pop_back();
    return values;
  }

private:
  llvm::SetVector<std::pair<size_t, int64_t>> axes;
};

Tensors tensorsOf(Graph &graph, mlir::ValueRange values) {
  Tensors tensors;
  for (mlir::Value value : values)
    tensors.emplace_back(graph, value);
  return tensors;
}

/// If `x` stands for any empty tensor, gives it the type and the fixed sizes of `other`.
bool adoptIfEmpty(Tensor &x, Tensor other) {
  if (x.shape() != Shape{0} || other.rank() == 0 ||
      (other.rank() == 1 && other.element() == x.element()))
    return false;
  Shape shape = other.shape();
  for (Dim &size : shape)
    size = size.isConstant() ? size : 0;
  shape[0] = 0;
  x = broadcastTo(other.like(0), shape);
  return true;
}

bool haveOneForm(Tensor a, Tensor b) { return a.rank() == b.rank() && a.element() == b.element(); }

Tensor truth(Graph &graph) { return graph.constant(HostTensor::scalar(kBool, 1)); }

struct Branch {
  Branch(Graph &graph, const std::function<Tensors()> &build) : draft(graph) {
    try {
      results = draft.build(build);
    } catch (const Unsupported &) {
      throw;
    } catch (const Error &error) {
      failure = error.what();
    }
  }

  Draft draft;
  Tensors results;
  std::optional<std::string> failure;
};

} // namespace

std::optional<bool> knownTruth(Tensor condition) {
  std::optional<Shape> known = evaluateSizes(reshape(condition, {}).value());
  return known && isConstant(*known) ? std::optional((*known)[0] != 0) : std::nullopt;
}

Tensors choose(Tensor condition, const std::function<Tensors()> &then,
               const std::function<Tensors()> &otherwise) {
  Graph &graph = condition.graph();
  condition = reshape(condition, {});
  if (std::optional<bool> known = knownTruth(condition))
    return *known ? then() : otherwise();

  Branch first(graph, then), second(graph, otherwise);
  if (first.failure && second.failure)
    throw Error(*first.failure);
  if (first.failure || second.failure) {
    Branch &valid = first.failure ? second : first;
    requireTrue(first.failure ? !condition : condition,
                first.failure.value_or(second.failure.value_or("")));
    valid.draft.keep();
    return valid.results;
  }

  if (first.results.size() != second.results.size())
    fail("its branches have {} and {} outputs", first.results.size(), second.results.size());
  for (auto [a, b] : llvm::zip(first.results, second.results)) {
    first.draft.build([&] { adoptIfEmpty(a, b); });
    second.draft.build([&] { adoptIfEmpty(b, a); });
    if (!haveOneForm(a, b))
      throw RanksDiffer(
          fmt::format("its branches give {} and {}", a.type().describe(), b.type().describe()));
  }
  OpenSizes open;
  open.openWhereDifferent(first.results, second.results);
  for (Branch *branch : {&first, &second})
    branch->results = branch->draft.build([&] { return open.withSizes(branch->results); });
  auto op = IfOp::create(graph.builder, graph.location, open.typesBeyond(first.results),
                         condition.value());
  first.draft.finishAs(op.getThenRegion(), first.results);
  second.draft.finishAs(op.getElseRegion(), second.results);
  return open.receive(tensorsOf(graph, op.getResults()));
}

Tensors loop(Graph &graph, Optional limit, Optional starts, Tensors states, const LoopBody &body) {
  constexpr std::ptrdiff_t kOwnStates = 2;
  if (limit)
    limit = reshape(*limit, {});
  auto goesOnTo = [&](Tensor number, Optional condition) {
    Tensor holds = condition ? reshape(*condition, {}) : truth(graph);
    return limit ? holds & (number < *limit) : holds;
  };
  states.insert(states.begin(), {goesOnTo(graph.size(0), starts), graph.size(0)});

  // Each try opens the sizes that the body changes, until it changes no more.
  for (OpenSizes open;;) {
    Tensors initial = open.withSizes(states), arguments;
    Draft draft(graph);
    for (mlir::Type type : open.typesBeyond(initial))
      arguments.push_back(draft.addArgument(llvm::cast<TensorType>(type)));
    Turn turn = draft.build([&] {
      arguments = open.receive(arguments);
      Turn built = body(arguments[1], {arguments.begin() + kOwnStates, arguments.end()});
      Tensor next = arguments[1] + 1;
      built.states.insert(built.states.begin(), {goesOnTo(next, built.goesOn), next});
      return built;
    });
    bool hasAdopted = false;
    for (auto [state, next] : llvm::zip(states, turn.states)) {
      hasAdopted |= adoptIfEmpty(state, next);
      if (!haveOneForm(state, next))
        fail("a value that it carries changes from {} to {}", state.type().describe(),
             next.type().describe());
    }
    if (hasAdopted || open.openWhereDifferent(arguments, turn.states))
      continue;

    std::optional<Shape> fixed = limit ? evaluateSizes(limit->value()) : std::nullopt;
    bool stopsEarly = draft.build([&] {
      return llvm::any_of(std::array{starts, turn.goesOn},
                          [](Optional each) { return each && knownTruth(*each) != true; });
    });
    bool isCounted = (fixed && !stopsEarly) || turn.collected.empty();
    Dim turns = !isCounted ? newSymbol(graph) : fixed ? max((*fixed)[0], 0) : 0;
    Tensors yielded = draft.build([&] { return open.withSizes(turn.states); });
    llvm::SmallVector<mlir::Type> types = open.typesBeyond(initial);
    for (Tensor entry : turn.collected) {
      Shape shape = entry.shape();
      shape.insert(shape.begin(), turns);
      types.push_back(entry.type().withShape(shape));
      yielded.push_back(entry);
    }
    auto op = LoopOp::create(graph.builder, graph.location, types, Draft::valuesOf(initial));
    draft.finishAs(op.getRegion(), yielded);

    Tensors results = open.receive(tensorsOf(graph, op.getResults().take_front(initial.size())));
    if (!isCounted)
      defineSymbol(turns, results[1], 0);
    results.erase(results.begin(), results.begin() + kOwnStates);
    llvm::append_range(results, tensorsOf(graph, op.getResults().drop_front(initial.size())));
    return results;
  }
}

Tensors enclosingTurns(Graph &graph) {
  Tensors turns;
  // The draft of a branch has no arguments.
  for (mlir::Block *block = graph.builder.getInsertionBlock(); block;
       block = block->getParentOp()->getBlock())
    if (llvm::isa<LoopOp>(block->getParentOp()) && block->getNumArguments() > 0)
      turns.emplace_back(graph, block->getArgument(1));
  return turns;
}

bool attempt(Graph &graph, const std::function<bool()> &build) {
  Draft draft(graph);
  bool isWanted = draft.build(build);
  if (isWanted)
    draft.keep();
  return isWanted;
}

} // namespace opweave::ops
