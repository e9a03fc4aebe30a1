// Axes decide what kernels there are. Where they are a run-time input, each choice gets a branch.
#include "Structure.h"
#include "opweave/Operators/Measures.h"

#include <bit>

namespace opweave::ops {
namespace {

constexpr size_t kMaxChoices = 70;

/// The position of an operand that is a set of axes, whose order does not matter.
std::optional<size_t> axesOperandOf(const Node &n) {
  for (auto [position, operand] : llvm::enumerate(n.op.definition->operands))
    if ((operand.name == "axes" || operand.name == "axis") && n.op.dialect->name == "onnx" &&
        n.op.name != "Slice" && n.op.name != "Pad" && n.hasInput(position))
      return position;
  return std::nullopt;
}

} // namespace

Results lowerForAnyAxes(const Node &node) {
  std::optional<size_t> position = axesOperandOf(node);
  if (!position || !isConstant(node[*position].shape()) || node.isConstant(*position))
    return lower(node);
  Graph &graph = node.graph();
  Tensor given = node[*position];
  int64_t count = product(given.shape()).constant();
  int64_t rank = node[0].rank() + (node.op.name == "Unsqueeze" ? count : 0);
  std::vector<uint32_t> choices;
  for (uint32_t bits = 0; rank <= kMaxRank && bits < 1U << rank; ++bits)
    if (std::popcount(bits) == count)
      choices.push_back(bits);
  if (choices.empty() || choices.size() > kMaxChoices)
    return lower(node);

  Tensor axes = cast(reshape(given, {count}), kInt64);
  axes = where(axes < 0, axes + axes.likeSize(rank), axes);
  Tensor isInRange = (0 <= axes) & (axes < axes.likeSize(rank));
  Dim chosen = measure(sum(where(isInRange, 1 << axes, axes.like(0)), {0}));
  Dim isAny;
  for (uint32_t bits : choices)
    isAny = isAny + 1 - min(max(chosen - bits, bits - chosen), 1);
  graph.require(isAny - 1, "an axis is out of range, or is listed twice");

  std::function<Tensors(size_t)> lowerFrom = [&](size_t first) -> Tensors {
    auto lowerFirst = [&]() -> Tensors {
      Axes listed;
      for (int64_t axis = 0; axis < rank; ++axis)
        if (choices[first] >> axis & 1)
          listed.push_back(axis);
      Node fixed = node;
      fixed.operands[*position] =
          reshape(graph.vector(given.element(), listed), given.shape()).value();
      return lower(fixed);
    };
    if (first + 1 == choices.size())
      return lowerFirst();
    return choose(equal(graph.size(chosen), choices[first]), lowerFirst,
                  [&] { return lowerFrom(first + 1); });
  };
  return lowerFrom(0);
}

} // namespace opweave::ops
