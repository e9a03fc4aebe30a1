// A sequence is a list of values while its length and its positions are known at compile time.
// Otherwise it is one tensor, a stack, and its elements must then have one shape.
#include "Structure.h"
#include "opweave/Operators/Budget.h"
#include "opweave/Operators/Measures.h"

namespace opweave::ops {
namespace {

using weave::SequenceOp;

constexpr int64_t kMaxListed = 4096, kListedPerOp = 16;

SequenceOp expectSequence(Tensor value) {
  if (SequenceOp op = sequenceOf(value))
    return op;
  fail("it needs a sequence, and is given {}", value.type().describe());
}

Tensor makeSequence(Graph &graph, mlir::ValueRange values, bool isStack, bool isOptional) {
  // Each list repeats all its elements, so building one by insertion takes quadratic memory.
  Budget::spend(std::ssize(values) / kListedPerOp);
  return {graph, SequenceOp::create(graph.builder, graph.location,
                                    graph.builder.getType<weave::SequenceType>(), values, isStack,
                                    isOptional)};
}

Dim lengthOf(Tensor sequence) {
  SequenceOp op = expectSequence(sequence);
  return op.getStacked() ? weave::shapeOf(op.getOperand(0))[0] : Dim(op.getNumOperands());
}

/// Input `input`, counted from the front. It must be below the length plus `beyond`.
Dim positionIn(const Node &n, size_t input, int64_t beyond) {
  Dim length = lengthOf(n[0]), position = length + beyond - 1;
  if (n.hasInput(input) && n.isConstant(input)) {
    if (product(n[input].shape()) != 1)
      fail("the position must be one number");
    int64_t given = n.integers(input)[0];
    position = given < 0 ? length + given : given;
  } else if (n.hasInput(input)) {
    Tensor given = cast(reshape(n[input], {}), kInt64);
    position = measureSizes(where(given < 0, given + given.likeSize(length), given))[0];
  }
  for (const Dim &margin : {position, length + beyond - 1 - position})
    n.graph().require(margin, "the position is outside the sequence");
  return position;
}

/// Replaces `count` elements from `position` on with `added`.
Tensor splice(Tensor sequence, const Dim &position, int64_t count, Tensors added) {
  if (!sequenceOf(sequence).getStacked() && position.isConstant()) {
    Tensors elements = elementsOf(sequence).value();
    auto at = elements.begin() + position.constant();
    elements.insert(elements.erase(at, at + count), added.begin(), added.end());
    return listOf(sequence.graph(), elements);
  }
  Tensor all = asStack(sequence);
  if (all.shape() == Shape{0})
    return fromStack(stack(added, 0));
  Tensors parts{take(all, 0, 0, position)};
  if (!added.empty())
    parts.push_back(stack(added, 0));
  parts.push_back(take(all, 0, position + count, all.size(0) - position - count));
  std::erase_if(parts, [&](Tensor part) { return part.size(0) == 0 && parts.size() > 1; });
  return fromStack(parts.empty() ? take(all, 0, 0, 0) : concat(parts, 0));
}

Tensor elementAt(Tensor sequence, const Dim &position) {
  SequenceOp op = sequenceOf(sequence);
  if (!op.getStacked() && position.isConstant())
    return {sequence.graph(), op.getOperand(position.constant())};
  return squeeze(take(asStack(sequence), 0, position, 1), {0});
}

Tensor splitToSequence(const Node &n) {
  Tensor x = n[0];
  int64_t axis = x.axis(n.integer("axis"));
  if (n.hasInput(1) && n[1].rank() > 0)
    return listOf(n.graph(), split(x, axis, n.sizes(1)));
  Dim size = x.size(axis), part = n.hasInput(1) ? n.sizes(1)[0] : 1;
  n.graph().require(part - 1, "the parts' size must be positive");
  if (size.isConstant() && part.isConstant() && mod(size, part) != 0) {
    Budget::spend(size.constant() / part.constant());
    Shape sizes(size.constant() / part.constant(), part);
    sizes.push_back(mod(size, part));
    return listOf(n.graph(), split(x, axis, sizes));
  }
  n.graph().requireZero(mod(size, part),
                        "where their number is open, the parts must be of one size");
  Shape shape = x.shape();
  shape[axis] = floorDiv(size, part);
  if (n.hasInput(1) || n.flag("keepdims"))
    shape.insert(shape.begin() + axis + 1, part);
  return fromStack(moveAxis(reshape(x, shape), axis, 0));
}

Tensor concatFromSequence(const Node &n) {
  int64_t axis = n.integer("axis");
  bool addsAxis = n.flag("new_axis");
  n.graph().require(lengthOf(n[0]) - 1, "the sequence is empty");
  if (!sequenceOf(n[0]).getStacked())
    return addsAxis ? stack(*elementsOf(n[0]), axis) : concat(*elementsOf(n[0]), axis);
  Tensor all = asStack(n[0]);
  axis = normalizeAxis(axis, all.rank() - !addsAxis);
  all = moveAxis(all, 0, axis);
  if (addsAxis)
    return all;
  Shape shape = all.shape();
  shape[axis] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return reshape(all, shape);
}

/// From opset 18 on, a plain value counts as an optional that holds it.
bool isOptional(const Node &n) {
  return n.hasInput(0) && sequenceOf(n[0]) && sequenceOf(n[0]).getOptional();
}

Tensor optionalHasElement(const Node &n) {
  return cast(n.graph().size(isOptional(n) ? lengthOf(n[0]) : Dim(n.hasInput(0))), kBool);
}

Tensor optionalElement(const Node &n) {
  if (!isOptional(n))
    return n[0];
  n.graph().require(lengthOf(n[0]) - 1, "the optional is empty");
  return elementAt(n[0], 0);
}

} // namespace

Tensor listOf(Graph &graph, const Tensors &elements, bool isOptional) {
  return makeSequence(graph, llvm::map_to_vector(elements, std::mem_fn(&Tensor::value)), false,
                      isOptional);
}

Tensor fromStack(Tensor stack, bool isOptional) {
  return makeSequence(stack.graph(), stack.value(), true, isOptional);
}

std::optional<Tensors> elementsOf(Tensor sequence) {
  Dim length = lengthOf(sequence);
  if (!length.isConstant() || (sequenceOf(sequence).getStacked() && length.constant() > kMaxListed))
    return std::nullopt;
  Tensors elements;
  for (int64_t i = 0; i < length.constant(); ++i)
    elements.push_back(elementAt(sequence, i));
  return elements;
}

Tensor asStack(Tensor sequence) {
  Graph &graph = sequence.graph();
  if (SequenceOp op = expectSequence(sequence); op.getStacked())
    return {graph, op.getOperand(0)};
  Tensors elements = elementsOf(sequence).value();
  if (llvm::any_of(elements, sequenceOf))
    fail("whether an optional holds its sequence must be known at compile time");
  try {
    return elements.empty() ? graph.constant(HostTensor(kFloat32, {0})) : stack(elements, 0);
  } catch (const Error &error) {
    fail("the elements of a sequence that is used at run time must have one shape: {}",
         error.what());
  }
}

AdapterTable onnxSequences() {
  return {
      {"ConcatFromSequence", concatFromSequence},
      {"Optional",
       [](const Node &n) {
         return listOf(n.graph(), n.hasInput(0) ? Tensors{n[0]} : Tensors(), true);
       }},
      {"OptionalGetElement", optionalElement},
      {"OptionalHasElement", optionalHasElement},
      {"SequenceAt", [](const Node &n) { return elementAt(n[0], positionIn(n, 1, 0)); }},
      {"SequenceConstruct", [](const Node &n) { return listOf(n.graph(), n.inputs()); }},
      {"SequenceEmpty", [](const Node &n) { return listOf(n.graph(), {}); }},
      {"SequenceErase", [](const Node &n) { return splice(n[0], positionIn(n, 1, 0), 1, {}); }},
      {"SequenceInsert",
       [](const Node &n) { return splice(n[0], positionIn(n, 2, 1), 0, {n[1]}); }},
      {"SequenceLength", [](const Node &n) { return n.graph().size(lengthOf(n[0])); }},
      {"SplitToSequence", splitToSequence},
  };
}

} // namespace opweave::ops
