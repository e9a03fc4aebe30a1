// Operators that make tensors, or give them another shape.
#include "Tables.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/ControlFlow.h"
#include "opweave/Operators/Measures.h"

namespace opweave::ops {
namespace {

Tensor constant(const Node &n) {
  Graph &graph = n.graph();
  if (n.has("value"))
    return graph.constant(weave::fromAttribute(n.get<mlir::ElementsAttr>("value")).clone());
  if (n.has("value_int"))
    return graph.size(n.integer("value_int"));
  if (n.has("value_ints"))
    return graph.sizes(sizesFromAttributeOrInput(n, "value_ints", 0));
  if (n.has("value_float"))
    return graph.constant(HostTensor::of<double>(kFloat32, {}, {n.real("value_float")}));
  if (!n.has("value_floats"))
    fail("sparse and string constants are not supported");
  std::vector<double> values = n.get<mlir::DenseF64ArrayAttr>("value_floats").asArrayRef();
  return graph.vector(kFloat32, values);
}

Tensor constantOfShape(const Node &n) {
  Tensor fill = n.has("value") ? constant(n) : n.graph().constant(HostTensor(kFloat32, {}));
  return broadcastTo(reshape(fill, {}), n.sizes(0));
}

Dim rangeLength(const Node &n) {
  if (llvm::any_of(n.inputs(), [](Tensor x) { return product(x.shape()) != 1; }))
    fail("its inputs must be scalars");
  auto scalar = [&](size_t i, ElementType type) { return cast(reshape(n[i], {}), type); };
  requireTrue(cast(n[2], kBool), "the step is 0");
  if (n[0].element().isFloat()) {
    Tensor length = ceil((scalar(1, kFloat64) - scalar(0, kFloat64)) / scalar(2, kFloat64));
    requireTrue(length <= kMaxTensorBytes, "the range has no end");
    return measure(length);
  }
  if (!n.isConstant(2) || !evaluateSizes(n[0].value()) || !evaluateSizes(n[1].value())) {
    Tensor step = scalar(2, kInt64);
    if (knownTruth(equal(step, 1) & equal(scalar(0, kInt64), 0)) == true)
      return measure(n[1]);
    return measure((scalar(1, kInt64) - scalar(0, kInt64) + step - sign(step)) / step);
  }
  int64_t step = n.integers(2).at(0);
  Dim distance = (n.sizes(1).at(0) - n.sizes(0).at(0)) * (step > 0 ? 1 : -1);
  return ceilDiv(max(distance, 0), std::abs(step));
}

Tensor range(const Node &n) {
  Tensor start = reshape(n[0], {}), step = reshape(n[2], {});
  return start + cast(n.graph().iota(rangeLength(n)), start.element()) * step;
}

/// Reshape's sizes. Any that depend on data have had their 0 or -1 resolved.
Shape sizesOfReshape(const Node &n) {
  Tensor given = n[1];
  if (given.rank() != 1 || !given.size(0).isConstant() || given.size(0).constant() > kMaxRank ||
      evaluateSizes(given.value()))
    return n.sizes(1);
  std::vector<std::optional<Dim>> known;
  for (int64_t axis = 0; axis < given.size(0).constant(); ++axis)
    known.push_back(evaluateSize(given.value(), {axis}));
  Shape copied = n[0].shape();
  copied.resize(known.size());
  Tensor sizes =
      n.flag("allowzero") ? given : where(equal(given, 0), n.graph().sizes(copied), given);
  if (!llvm::is_contained(known, Dim(-1)))
    sizes = where(equal(sizes, -1),
                  sizes.likeSize(product(n[0].shape())) / -reduce(weave::Function::Mul, sizes, {0}),
                  sizes);
  Shape shape;
  for (const std::optional<Dim> &size : known)
    shape.push_back(size ? *size : measureSizes(take(sizes, 0, std::ssize(shape), 1))[0]);
  return shape;
}

Tensor reshapeTo(const Node &n) {
  Shape shape = sizesOfReshape(n);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    if (shape[axis] == 0 && !n.flag("allowzero"))
      shape[axis] = n[0].size(axis);
  if (auto open = llvm::find(shape, Dim(-1)); open != shape.end()) {
    *open = 1;
    *open = floorDiv(product(n[0].shape()), product(shape));
  }
  return reshape(n[0], shape);
}

Tensor shapeVector(const Node &n) {
  int64_t rank = n[0].rank();
  auto bound = [&](const char *name, int64_t otherwise) {
    int64_t axis = n.has(name) ? n.integer(name) : otherwise;
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  int64_t start = bound("start", 0), end = std::max(start, bound("end", rank));
  return n.graph().sizes(std::span(n[0].shape()).subspan(start, end - start));
}

Tensor squeezeAxes(const Node &n) {
  Axes axes = attributeOrInput(n, "axes", 1);
  if (!axes.empty())
    return squeeze(n[0], axes);
  for (const Dim &size : n[0].shape())
    if (!size.isConstant())
      n.graph().require(max(size - 1, 1 - size) - 1,
                        fmt::format("without axes, the rank of its result changes where {} is 1; "
                                    "compile for that size with --shape",
                                    size.str()));
  Shape shape = n[0].shape();
  std::erase(shape, Dim(1));
  return reshape(n[0], shape);
}

Tensor transposeAxes(const Node &n) {
  Axes reversed = axesFrom(0, n[0].rank());
  std::ranges::reverse(reversed);
  return transpose(n[0], n.integers("perm", reversed));
}

bool blockIsInner(const Node &n) { return n.has("mode") && n.choice("mode", {"DCR", "CRD"}) == 1; }

} // namespace

AdapterTable onnxShapes() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constantOfShape},
      {"DepthToSpace",
       [](const Node &n) { return depthToSpace(n[0], n.integer("blocksize"), blockIsInner(n)); }},
      {"Expand",
       [](const Node &n) { return broadcastTo(n[0], broadcastShapes(n[0].shape(), n.sizes(1))); }},
      {"Flatten", [](const Node &n) { return flatten(n[0], n.integer("axis")); }},
      {"Range", range},
      {"Reshape", reshapeTo},
      {"Shape", shapeVector},
      {"Size", [](const Node &n) { return n.graph().size(product(n[0].shape())); }},
      {"SpaceToDepth",
       [](const Node &n) { return spaceToDepth(n[0], n.integer("blocksize"), blockIsInner(n)); }},
      {"Squeeze", squeezeAxes},
      {"Tile", [](const Node &n) { return tile(n[0], n.sizes(1)); }},
      {"Transpose", transposeAxes},
      {"Unsqueeze", [](const Node &n) { return unsqueeze(n[0], attributeOrInput(n, "axes", 1)); }},
  };
}

} // namespace opweave::ops
