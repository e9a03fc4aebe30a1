// Operators that make tensors, cut them up, or give them another shape or type.
#include "Tables.h"

#include <numeric>

namespace opweave::ops {
namespace {

Results splitEvenly(const Node &n) {
  int64_t axis = singleInteger(n, 0), count = std::ssize(n.results);
  return split(n[1], axis, Shape(count, floorDiv(n[1].size(axis), count)));
}

Results splitBySizes(const Node &n) {
  int64_t axis = singleInteger(n, 2);
  Shape sizes = integersIn(n[1]);
  if (auto open = llvm::find(sizes, Dim(-1)); open != sizes.end())
    *open = n[0].size(axis) - std::accumulate(sizes.begin(), sizes.end(), Dim(1));
  return split(n[0], axis, sizes);
}

Results unpack(const Node &n) {
  int64_t axis = n.integer("axis");
  std::vector<Tensor> parts = split(n[0], axis, Shape(n.resultCount(), 1));
  for (Tensor &part : parts)
    part = squeeze(part, {axis});
  return parts;
}

Tensor squeezeAxes(const Node &n) {
  Axes axes = n.integers("squeeze_dims", {});
  Shape shape = n[0].shape();
  // An open size stays, as it does in the graph that the file was converted from.
  std::erase(shape, Dim(1));
  return axes.empty() ? reshape(n[0], shape) : squeeze(n[0], axes);
}

Tensor bitcastTo(const Node &n) {
  ElementType from = n[0].element(), to = typeAttribute(n);
  if (from.bytes == to.bytes)
    return bitcast(n[0], to);
  Shape shape = n[0].shape();
  if (from.bytes > to.bytes)
    shape.emplace_back(from.bytes / to.bytes);
  else if (n[0].size(-1) == to.bytes / from.bytes)
    shape.pop_back();
  else
    fail("the last axis of {} must hold one {}", n[0].type().describe(), to.name);
  if (!isConstant(shape))
    fail("a change of width needs fixed sizes; fix the model's with --shape");
  return reshape(reinterpret(reshape(n[0], {product(n[0].shape())}), to), shape);
}

Tensor withDiagonal(Tensor matrices, Tensor diagonal) {
  Dim rows = matrices.size(-2), columns = matrices.size(-1);
  Shape shape = matrices.shape();
  shape.pop_back();
  shape.back() = min(rows, columns);
  diagonal = padAxis(conform(diagonal, shape), -1, 0, rows - shape.back());
  return where(equal(positionsAlong(matrices, -2), positionsAlong(matrices, -1)),
               unsqueeze(diagonal, {-1}), matrices);
}

Tensor diagonalMatrices(const Node &n) {
  Shape shape = n[0].shape();
  shape.push_back(n[0].size(-1));
  return withDiagonal(broadcastTo(n[0].like(0), shape), n[0]);
}

} // namespace

ElementType typeAttribute(const Node &n) {
  if (std::optional<ElementType> type = findElementType(n.text("type")))
    return *type;
  fail("there is no element type '{}'", n.text("type"));
}

int64_t singleInteger(const Node &n, size_t position) {
  std::vector<int64_t> values = n.integers(position);
  if (values.size() != 1)
    fail("input '{}' must have one element", n.op.definition->operands[position].name);
  return values[0];
}

AdapterTable tfliteShapes() {
  return {
      {"BITCAST", bitcastTo},
      {"BROADCAST_ARGS",
       [](const Node &n) {
         return cast(n.graph().sizes(broadcastShapes(n.sizes(0), n.sizes(1))), n[0].element());
       }},
      {"CAST", [](const Node &n) { return cast(n[0], typeAttribute(n)); }},
      {"EXPAND_DIMS", [](const Node &n) { return unsqueeze(n[0], {singleInteger(n, 1)}); }},
      {"FILL", [](const Node &n) { return broadcastTo(reshape(n[1], {}), n.sizes(0)); }},
      {"MATRIX_DIAG", diagonalMatrices},
      {"MATRIX_SET_DIAG", [](const Node &n) { return withDiagonal(n[0], n[1]); }},
      {"SHAPE",
       [](const Node &n) { return cast(n.graph().sizes(n[0].shape()), typeAttribute(n)); }},
      {"SPLIT", splitEvenly},
      {"SPLIT_V", splitBySizes},
      {"SQUEEZE", squeezeAxes},
      {"UNPACK", unpack},
      {"ZEROS_LIKE", [](const Node &n) { return broadcastTo(n[0].like(0), n[0].shape()); }},
  };
}

} // namespace opweave::ops
