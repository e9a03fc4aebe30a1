// A layer on quantized tensors takes the first of three ways that fits. It has integer arithmetic
// of its own, or it only moves elements, or it runs on the real values and rounds its results.
#include "Tables.h"

#include <cmath>

namespace opweave::ops {
namespace {

mlir::DictionaryAttr infoFields(const Node &n, llvm::StringRef list, size_t position) {
  auto infos = llvm::cast_if_present<mlir::ArrayAttr>(n.find(list));
  return infos && position < infos.size() ? llvm::cast<mlir::DictionaryAttr>(infos[position])
                                          : mlir::DictionaryAttr::get(n.graph().context());
}

ElementType typeNamed(weave::CaseAttr name) {
  static const llvm::StringMap<std::string_view> kTypes{
      {"Float16", "float16"}, {"Float32", "float32"}, {"QAsymmU8", "uint8"},
      {"Signed32", "int32"},  {"Boolean", "bool"},    {"QSymmS16", "int16"},
      {"QSymmS8", "int8"},    {"QAsymmS8", "int8"},   {"BFloat16", "bfloat16"},
      {"Signed64", "int64"}};
  return findElementType(kTypes.at(name.getName())).value();
}

TensorInfo readInfo(mlir::DictionaryAttr fields, ElementType type) {
  TensorInfo info{type};
  auto scales = fields.getAs<mlir::DenseF64ArrayAttr>("Scales");
  if (!scales || scales.empty() || !type.isInteger())
    return info;
  // Arm NN and TFLite hold them as floats.
  for (double scale : scales.asArrayRef()) {
    info.scales.push_back(static_cast<float>(scale));
    if (scale < 0 || !std::isfinite(info.scales.back()))
      fail("a scale is {}, and must be finite and not negative", scale);
  }
  if (auto offsets = fields.getAs<mlir::DenseI64ArrayAttr>("Offsets"))
    info.offsets = offsets.asArrayRef();
  if (info.offsets.size() <= 1)
    info.offsets.resize(info.scales.size(), info.offsets.empty() ? 0 : info.offsets[0]);
  if (info.offsets.size() != info.scales.size())
    fail("a tensor has {} scales and {} offsets", info.scales.size(), info.offsets.size());
  for (int64_t offset : info.offsets)
    if (HostTensor::scalar(type, static_cast<double>(offset)).values<int64_t>()[0] != offset)
      fail("the offset {} does not fit {}", offset, type.name);
  if (auto axis = fields.getAs<mlir::IntegerAttr>("QuantizationDim"); axis && info.isPerAxis())
    info.axis = axis.getInt();
  return info;
}

/// Scales or offsets, ready to broadcast to `x`.
template <typename T>
Tensor spread(Tensor x, const TensorInfo &info, ElementType type, const std::vector<T> &values) {
  if (llvm::all_equal(values))
    return x.graph().constant(HostTensor::of<T>(type, {}, {values[0]}));
  if (x.size(info.axis) != std::ssize(values))
    fail("{} has {} scales along axis {}", x.type().describe(), values.size(), info.axis);
  return alongAxis(x.graph().vector(type, values), info.axis, x.rank());
}

Optional offsetsOf(Tensor x, const TensorInfo &info) {
  if (llvm::all_of(info.offsets, [](int64_t offset) { return offset == 0; }))
    return std::nullopt;
  return spread(x, info, info.type, info.offsets);
}

/// How many of its first inputs a layer only moves.
size_t movedInputs(const Node &n) {
  if (n.op.name == "Concat" || n.op.name == "Stack")
    return n.operands.size();
  return llvm::is_contained({"BatchToSpaceNd", "BroadcastTo", "ChannelShuffle", "DepthToSpace",
                             "Gather", "GatherNd", "MemCopy", "Pad", "Permute", "Reshape",
                             "ReverseV2", "Slice", "SpaceToBatchNd", "SpaceToDepth", "Splitter",
                             "StridedSlice", "Tile", "Transpose"},
                            n.op.name);
}

/// Gives the inputs the results' quantization, which is the first input's unless they have one.
std::optional<Results> moveStored(const Node &node, const Adapter &meaning) {
  size_t count = movedInputs(node);
  if (count == 0 || node.has("FusedActivation"))
    return std::nullopt;
  auto infoOf = [&](size_t result) {
    TensorInfo given = outputInfo(node, result);
    return !given.isQuantized() && given.type == node[0].element() ? inputInfo(node, 0) : given;
  };
  TensorInfo common = infoOf(0);
  bool areAlike = llvm::all_of(llvm::seq(node.resultCount()),
                               [&](size_t result) { return infoOf(result) == common; });
  if (!common.isQuantized() || common.isPerAxis() || !areAlike)
    return std::nullopt;
  Node stored = node;
  for (size_t i = 0; i < count; ++i)
    if (TensorInfo info = inputInfo(node, i); info != common && info.isQuantized())
      stored.operands[i] = toStored(toReal(node[i], info), common).value();
    else if (!info.type.isInteger())
      stored.operands[i] = toStored(node[i], common).value();
  return meaning(stored);
}

Results computeOnReals(const Node &node, const Adapter &meaning) {
  Node real = node;
  for (size_t i = 0; i < node.operands.size(); ++i)
    if (node.hasInput(i))
      real.operands[i] = toReal(node[i], inputInfo(node, i)).value();
  Results results = meaning(real);
  results.back() = activated(node, "FusedActivation", results.back());
  for (auto [i, result] : llvm::enumerate(results))
    if (result.element().isFloat())
      result = toStored(result, outputInfo(node, i));
  return results;
}

} // namespace

std::optional<ElementType> givenType(const Node &n, size_t position) {
  if (auto name = infoFields(n, "OutputInfos", position).getAs<weave::CaseAttr>("DataType"))
    return typeNamed(name);
  if (position < n.results.size() && n.results[position])
    return n.results[position].getElement();
  return std::nullopt;
}

ElementType armnnType(const Node &n, llvm::StringRef attribute) {
  return typeNamed(n.get<weave::CaseAttr>(attribute));
}

TensorInfo inputInfo(const Node &n, size_t position) {
  mlir::DictionaryAttr fields = infoFields(n, "InputInfos", position);
  ElementType type = n[position].element();
  if (auto name = fields.getAs<weave::CaseAttr>("DataType");
      name && typeNamed(name) != type && (type.isInteger() || typeNamed(name).isInteger()))
    fail("input {} is {}, and InputInfos calls it {}", position, type.name, name.getName().str());
  return readInfo(fields, type);
}

TensorInfo outputInfo(const Node &n, size_t position) {
  TensorInfo info = readInfo(infoFields(n, "OutputInfos", position),
                             givenType(n, position).value_or(n[0].element()));
  if (llvm::is_contained(info.scales, 0))
    fail("the scale of output {} must not be 0", position);
  return info;
}

Tensor toReal(Tensor x, const TensorInfo &info) {
  if (!info.isQuantized())
    return x;
  return dequantize(x, spread(x, info, kFloat32, info.scales), offsetsOf(x, info));
}

Tensor toStored(Tensor x, const TensorInfo &info) {
  if (!info.isQuantized())
    return x;
  Tensor steps = roundAwayFromZero(cast(x, kFloat32) / spread(x, info, kFloat32, info.scales));
  return quantize(steps, steps.like(1), offsetsOf(x, info), info.type);
}

Tensor floatInput(const Node &n, size_t position) {
  if (!n[position].element().isFloat())
    fail("input '{}' is {}, so it needs Scales in entry {} of InputInfos",
         n.op.definition->operands[position].name, n[position].element().name, position);
  return n[position];
}

void checkCount(const Node &n, llvm::StringRef attribute, int64_t count) {
  if (n.flag(attribute) && n.integer(attribute) != count)
    fail("{} is {}, and there are {}", attribute.str(), n.integer(attribute), count);
}

int64_t channelAxis(const Node &n, llvm::StringRef attribute) {
  return n.is(attribute, "NHWC") || n.is(attribute, "NDHWC") ? -1 : 1;
}

Results withArmnnConventions(const Node &node, const Adapter &meaning) {
  if (node.op.dialect->name == "tflite")
    return meaning(node);
  if (std::optional<Results> results = lowerInIntegers(node))
    return *results;
  if (std::optional<Results> results = lowerIntegerLstm(node))
    return *results;
  if (std::optional<Results> results = moveStored(node, meaning))
    return *results;
  // These work on the stored numbers.
  if (node.op.name == "Cast" || node.op.name == "DirectConvolutionLayerOutputStageKernel")
    return activated(node, "FusedActivation", meaning(node)[0]);
  return computeOnReals(node, meaning);
}

} // namespace opweave::ops
