#include "DxResources.h"

#include "opweave/Support/Files.h"
#include "opweave/Support/NumPy.h"

namespace opweave::dx {
namespace {

constexpr size_t kMaxDmlRank = 8;
constexpr int64_t kMaxDmlElements = UINT32_MAX;

/// Nothing for UNKNOWN.
std::optional<ElementType> readDataType(const Json &name, const front::AttributeReader &enums) {
  return findElementType(llvm::StringRef(enums.readCase("DML_TENSOR_DATA_TYPE", name)).lower());
}

ElementType readKnownType(const Json &name, const front::AttributeReader &enums) {
  if (std::optional<ElementType> type = readDataType(name, enums))
    return *type;
  name.fail("it must be a known type");
}

HostTensor fromBytes(ElementType type, llvm::StringRef bytes) {
  HostTensor tensor(type, {ceilDiv(std::ssize(bytes), type.bytes).constant()});
  llvm::copy(bytes, tensor.data());
  return tensor;
}

llvm::StringRef bytesOf(const HostTensor &tensor) {
  return {tensor.data(), static_cast<size_t>(tensor.byteCount())};
}

/// Each value is the one before plus the step, in the element type.
HostTensor readSequence(const Json &values, ElementType type) {
  bool repeats = values.find("value").has_value();
  values.allowKeys({"valueCount", "value", "valueStart", "valueDelta"}, true);
  if (values["valueCount"].count() > kMaxDmlElements)
    values["valueCount"].fail("the limit is {}", kMaxDmlElements);
  HostTensor tensor(type, {values["valueCount"].count()});
  HostTensor start = values[repeats ? "value" : "valueStart"].scalar(type);
  HostTensor step = repeats ? start : values["valueDelta"].scalar(type);
  visitStorageType(type, [&]<typename T>(T) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    T value = *reinterpret_cast<T *>(start.data()), delta = *reinterpret_cast<T *>(step.data());
    for (T &element : std::span(reinterpret_cast<T *>(tensor.data()), tensor.size())) {
      element = value;
      value = repeats ? value : static_cast<T>(Wrapping(value) + Wrapping(delta));
    }
  });
  return tensor;
}

HostTensor readSource(const Json &source, std::optional<ElementType> type,
                      const std::string &model) {
  std::string lower = llvm::StringRef(source.text()).lower();
  if (lower.ends_with(".png") || lower.ends_with(".jpg") || lower.ends_with(".jpeg"))
    source.fail("images are not supported; save the pixels as a .npy");
  std::string path = fileBeside(model, source.text());
  if (!lower.ends_with(".npy")) {
    if (!type)
      source.fail("raw bytes need an initialValuesDataType");
    return fromBytes(*type, readFile(path)->getBuffer());
  }
  HostTensor array = readNpy(path);
  ElementType stored = array.type().isBool() ? kUInt8 : array.type();
  if (type && type != stored)
    source.fail("the file holds {}, and initialValuesDataType is {}", stored.name, type->name);
  return fromBytes(stored, bytesOf(array));
}

HostTensor readElements(const Json &resource, const front::AttributeReader &enums,
                        const std::string &model) {
  Json values = resource["initialValues"];
  std::optional<Json> typeName = resource.find("initialValuesDataType");
  std::optional<ElementType> type = typeName ? readDataType(*typeName, enums) : std::nullopt;
  if (values.isText())
    values.fail("deferred resources are not supported");
  if (values.isObject() && values.find("sourcePath"))
    return values.blame([&] { return readSource(values["sourcePath"], type, model); });
  if (values.isObject())
    return readSequence(values, readKnownType(resource["initialValuesDataType"], enums));
  std::string bytes;
  for (const Json &value : values.elements())
    bytes += bytesOf(
        value.isObject()
            ? value["value"].scalar(readKnownType(value["type"], enums))
            : value.scalar(type ? *type : readKnownType(resource["initialValuesDataType"], enums)));
  return fromBytes(type.value_or(kUInt8), bytes);
}

} // namespace

InitialValues readInitialValues(const Json &resource, const front::AttributeReader &enums,
                                const std::string &model) {
  resource.allowKeys(
      {"initialValues", "initialValuesDataType", "sizeInBytes", "initialValuesOffsetInBytes"},
      true);
  HostTensor elements = readElements(resource, enums, model);
  if (elements.size() == 0)
    resource["initialValues"].fail("a resource needs at least one value");
  std::optional<Json> size = resource.find("sizeInBytes");
  if (!size)
    return {elements, ceilDiv(elements.byteCount(), 4).constant() * 4};
  if (size->count() < elements.byteCount())
    size->fail("the initial values take {} bytes", elements.byteCount());
  HostTensor whole = size->blame([&] {
    return HostTensor(elements.type(), {ceilDiv(size->count(), elements.type().bytes).constant()});
  });
  llvm::copy(bytesOf(elements), whole.data());
  return {whole, size->count()};
}

TensorDesc readTensorDesc(const Json &tensor, const front::AttributeReader &enums) {
  Json desc = tensor.find("Desc").value_or(tensor);
  desc.allowKeys({"DataType", "Sizes", "Strides", "Flags", "DimensionCount", "Type",
                  "TotalTensorSizeInBytes", "GuaranteedBaseOffsetAlignment"},
                 true);
  TensorDesc result{tensor, readKnownType(desc["DataType"], enums)};
  std::vector<int64_t> sizes = desc["Sizes"].counts();
  if (sizes.empty() || sizes.size() > kMaxDmlRank || llvm::is_contained(sizes, 0) ||
      desc["Sizes"].blame([&] { return checkedByteCount(kUInt8, sizes); }) > kMaxDmlElements)
    desc["Sizes"].fail("a tensor has 1 to {} sizes, none of them 0, and at most {} elements",
                       kMaxDmlRank, kMaxDmlElements);
  if (std::optional<Json> rank = desc.find("DimensionCount");
      rank && rank->count() != std::ssize(sizes))
    rank->fail("it is {}, and Sizes has {} entries", rank->count(), sizes.size());
  bool isPacked = desc.elementsOf("Strides").empty();
  result.placement = {0, sizes, isPacked ? rowMajorStrides(sizes) : desc["Strides"].counts()};
  if (result.placement.strides.size() != sizes.size())
    desc["Strides"].fail("it needs a stride for each of {} sizes", sizes.size());
  result.isOwned = hasFlag(desc, "Flags", "DML_TENSOR_FLAGS", "OWNED_BY_DML", enums);
  return result;
}

bool hasFlag(const Json &object, const std::string &key, const std::string &enumName,
             const std::string &flag, const front::AttributeReader &enums) {
  bool found = false;
  if (std::optional<Json> flags = object.find(key))
    for (const Json &each : flags->isArray() ? flags->elements() : std::vector{*flags})
      found |= enums.readCase(enumName, each) == flag;
  return found;
}

} // namespace opweave::dx
