// Layers that make tensors, or move their elements.
#include "Tables.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Operators/Blocks.h"
#include "opweave/Operators/Measures.h"

namespace opweave::ops {
namespace {

constexpr int64_t kMaxListLength = 4096;

/// The input that stands in for the field of the same name.
Optional inputFor(const Node &n, llvm::StringRef name) {
  const std::vector<ValueDefinition> &all = n.op.definition->operands;
  auto found =
      llvm::find_if(all, [&](const auto &input) { return name.equals_insensitive(input.name); });
  return found == all.end() ? std::nullopt : n.optional(found - all.begin());
}

Axes constantsIn(const Node &n, llvm::StringRef name) {
  Shape values = shapeIn(n, name);
  if (!isConstant(values))
    fail("{} must be known at compile time", name.str());
  return evaluate(values, {});
}

Shape inputOrAttribute(const Node &n, llvm::StringRef name) {
  return n.hasInput(1) ? integersIn(n[1]) : shapeIn(n, name);
}

/// A table that is given row by row.
std::vector<Shape> rowsOf(const Node &n, llvm::StringRef name, size_t rows, size_t columns) {
  Shape all = shapeIn(n, name);
  if (all.size() != rows * columns)
    fail("{} has {} numbers, and needs {} rows of {}", name.str(), all.size(), rows, columns);
  std::vector<Shape> table(rows);
  for (auto [i, number] : llvm::enumerate(all))
    table[i / columns].push_back(number);
  return table;
}

/// What goes before and after each of `axes` axes.
std::pair<Shape, Shape> marginsOf(const Node &n, llvm::StringRef name, size_t axes) {
  if (!n.has(name) && !inputFor(n, name))
    return {Shape(axes), Shape(axes)};
  Shape before, after;
  for (const Shape &pair : rowsOf(n, name, axes, 2)) {
    before.push_back(pair[0]);
    after.push_back(pair[1]);
  }
  return {before, after};
}

Tensor concatenation(const Node &n) {
  std::vector<Tensor> parts = n.inputs();
  checkCount(n, "NumViews", std::ssize(parts));
  checkCount(n, "NumDimensions", n[0].rank());
  if (!n.has("ViewOrigins"))
    return concat(parts, n.integer("ConcatAxis"));
  return assemble(parts, rowsOf(n, "ViewOrigins", parts.size(), n[0].rank()));
}

Tensor viewOf(Tensor x, const Shape &origin, const Shape &sizes) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x.graph().require(
        min(min(origin[axis], sizes[axis]), x.size(axis) - origin[axis] - sizes[axis]),
        fmt::format("{} elements from {} do not fit into the input", str(sizes), str(origin)));
    x = take(x, axis, origin[axis], sizes[axis]);
  }
  return x;
}

Results splitter(const Node &n) {
  Tensor x = n[0];
  auto count = static_cast<int64_t>(n.resultCount());
  if (!n.has("Origins")) {
    if (!n.flag("IsAxisSet"))
      fail("it needs Origins, or IsAxisSet");
    int64_t axis = n.integer("Axis");
    return split(x, axis,
                 n.has("ViewSizes") ? rowsOf(n, "ViewSizes", 1, count)[0]
                                    : Shape(count, floorDiv(x.size(axis), count)));
  }
  checkCount(n, "Origins.NumViews", count);
  checkCount(n, "Origins.NumDimensions", x.rank());
  std::vector<Tensor> views;
  for (auto [origin, sizes] : llvm::zip(rowsOf(n, "Origins.ViewOrigins", count, x.rank()),
                                        rowsOf(n, "ViewSizes", count, x.rank())))
    views.push_back(viewOf(x, origin, sizes));
  return views;
}

Tensor sliceBySize(const Node &n) {
  Shape begin = rowsOf(n, "Begin", 1, n[0].rank())[0], sizes = rowsOf(n, "Size", 1, n[0].rank())[0];
  for (auto [size, first, whole] : llvm::zip(sizes, begin, n[0].shape()))
    size = size == -1 ? whole - first : size;
  return viewOf(n[0], begin, sizes);
}

Tensor stridedSlice(const Node &n) {
  Shape begin = shapeIn(n, "Begin"), end = shapeIn(n, "End");
  Axes steps = constantsIn(n, "Stride");
  int64_t count = std::ssize(begin), axis = 0;
  if (end.size() != begin.size() || steps.size() != begin.size() || count > 2 * kMaxRank)
    fail("Begin, End and Stride must be equally long, with at most {} entries", 2 * kMaxRank);
  auto isSet = [&](const char *mask, int64_t i) { return (n.integer(mask) >> i & 1) != 0; };
  Tensor x = n[0];
  for (int64_t i = 0; i < count; ++i) {
    if (isSet("EllipsisMask", i)) {
      int64_t rest = x.rank();
      for (int64_t later = i + 1; later < count; ++later) {
        if (isSet("EllipsisMask", later))
          fail("EllipsisMask may have only one bit");
        rest -= !isSet("NewAxisMask", later);
      }
      axis = std::max(axis, rest);
    } else if (isSet("NewAxisMask", i)) {
      x = unsqueeze(x, {axis++});
    } else if (isSet("ShrinkAxisMask", i)) {
      Dim isNegative = min(max(0 - begin[i], 0), 1);
      Dim at = isSet("BeginMask", i) ? 0 : begin[i] + x.size(axis) * isNegative;
      n.graph().require(min(at, x.size(axis) - 1 - at),
                        fmt::format("the position {} is out of range", begin[i].str()));
      x = squeeze(take(x, axis, at, 1), {axis});
    } else {
      int64_t far = steps[i] > 0 ? kMaxTensorBytes : -kMaxTensorBytes;
      Dim last = n.flag("EndIsOffset") ? begin[i] + end[i] : end[i];
      // Going back from before the first element takes nothing, where ONNX takes that one.
      if (steps[i] < 0 && !isSet("BeginMask", i))
        x = take(x, axis, 0, x.size(axis) * min(max(x.size(axis) + min(begin[i], 0) + 1, 0), 1));
      x = slice(x, axis++, isSet("BeginMask", i) ? -far : begin[i],
                isSet("EndMask", i) ? far : last, steps[i]);
    }
  }
  return x;
}

Tensor padding(const Node &n) {
  auto [before, after] = marginsOf(n, "PadList", n[0].rank());
  if (n.is("PaddingMode", "Constant"))
    return pad(n[0], before, after, inputFor(n, "PadValue").value_or(n.scalar("PadValue")));
  return pad(n[0], before, after,
             n.is("PaddingMode", "Reflect") ? PadMode::Reflect : PadMode::Symmetric);
}

Tensor reshapeTo(const Node &n) {
  Shape shape = inputOrAttribute(n, "TargetShape");
  if (auto open = llvm::find(shape, Dim(-1)); open != shape.end()) {
    *open = 1;
    *open = floorDiv(product(n[0].shape()), product(shape));
  }
  return reshape(n[0], shape);
}

Tensor permute(const Node &n) {
  Axes targets = n.integers("DimMappings", {}), order;
  for (int64_t axis = 0; axis < std::ssize(targets); ++axis)
    order.push_back(llvm::find(targets, axis) - targets.begin());
  if (llvm::is_contained(order, std::ssize(targets)))
    fail("DimMappings [{}] is not an order of axes", fmt::join(targets, ", "));
  return transpose(n[0], order);
}

Tensor transposeAxes(const Node &n) {
  Axes order = constantsIn(n, "DimMappings");
  for (int64_t &axis : order)
    axis = n[0].axis(axis);
  return transpose(n[0], order);
}

Tensor stacking(const Node &n) {
  checkCount(n, "NumInputs", std::ssize(n.operands));
  std::vector<Tensor> parts = n.inputs();
  if (n.has("InputShape"))
    parts[0] = conform(parts[0], shapeIn(n, "InputShape"));
  return stack(parts, n.integer("Axis"));
}

/// Zero, as the adapter's input holds it.
Tensor realZero(const Node &n) {
  TensorInfo info = outputInfo(n).isQuantized() ? outputInfo(n) : inputInfo(n, 0);
  bool isStored = info.isQuantized() && n[0].element().isInteger();
  return n[0].like(isStored ? static_cast<double>(info.offsets[0]) : 0);
}

Tensor toBatch(const Node &n) {
  Axes block = n.integers("BlockShape", {});
  auto [before, after] = marginsOf(n, "PadList", block.size());
  return inDataLayout(n, spaceToBatch(channelsFirst(n, n[0]), block, before, after, realZero(n)));
}

Tensor toSpace(const Node &n) {
  Axes block = n.integers("BlockShape", {});
  auto [before, after] = marginsOf(n, "Crops", block.size());
  return inDataLayout(n, batchToSpace(channelsFirst(n, n[0]), block, before, after));
}

Adapter byBlocks(Tensor (*move)(Tensor, int64_t, bool)) {
  return [move](const Node &n) {
    return inDataLayout(n, move(channelsFirst(n, n[0]), n.integer("BlockSize"), false));
  };
}

Tensor fill(const Node &n) {
  ElementType type = outputInfo(n).isQuantized() ? kFloat32 : givenType(n).value_or(kFloat32);
  return broadcastTo(n.graph().constant(HostTensor::scalar(type, n.real("Value"))), n.sizes(0));
}

Tensor reverse(const Node &n) {
  Tensor x = n[0];
  for (int64_t axis : n.integers(1))
    x = flip(x, axis);
  return x;
}

} // namespace

Shape integersIn(Tensor list) {
  Dim count = product(list.shape());
  if (!count.isConstant() || count.constant() > kMaxListLength || !list.element().isInteger())
    fail("a list must have a fixed number of integers, at most {}, and this one is {}",
         kMaxListLength, list.type().describe());
  list = reshape(list, {count});
  Shape values;
  for (int64_t i = 0; i < count.constant(); ++i) {
    std::optional<Dim> known = evaluateSize(list.value(), {i});
    Tensor element = take(list, 0, i, 1);
    values.push_back(known ? *known : measure(element) - measure(-element));
  }
  return values;
}

Shape shapeIn(const Node &n, llvm::StringRef name) {
  if (Optional input = inputFor(n, name))
    return integersIn(*input);
  llvm::ArrayRef<int64_t> sizes = n.get<mlir::DenseI64ArrayAttr>(name);
  return {sizes.begin(), sizes.end()};
}

AdapterTable armnnMovement() {
  return {
      {"BatchToSpaceNd", toSpace},
      {"BroadcastTo",
       [](const Node &n) { return broadcastTo(n[0], inputOrAttribute(n, "BroadcastToShape")); }},
      {"ChannelShuffle",
       [](const Node &n) { return shuffle(n[0], n.integer("Axis"), n.integer("NumGroups")); }},
      {"Concat", concatenation},
      {"DepthToSpace", byBlocks(depthToSpace)},
      {"Fill", fill},
      {"Gather", [](const Node &n) { return gather(n[0], n[1], n.integer("Axis")); }},
      {"GatherNd", [](const Node &n) { return gatherNd(n[0], n[1], 0); }},
      {"MemCopy", [](const Node &n) { return n[0]; }},
      {"Pad", padding},
      {"Permute", permute},
      {"Rank", [](const Node &n) { return cast(n.graph().size(n[0].rank()), kInt32); }},
      {"Reshape", reshapeTo},
      {"ReverseV2", reverse},
      {"Shape", [](const Node &n) { return cast(n.graph().sizes(n[0].shape()), kInt32); }},
      {"Slice", sliceBySize},
      {"SpaceToBatchNd", toBatch},
      {"SpaceToDepth", byBlocks(spaceToDepth)},
      {"Splitter", splitter},
      {"Stack", stacking},
      {"StridedSlice", stridedSlice},
      {"Tile", [](const Node &n) { return tile(n[0], shapeIn(n, "Multiples")); }},
      {"Transpose", transposeAxes},
  };
}

} // namespace opweave::ops
