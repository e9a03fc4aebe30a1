#include "Operation.h"

#include "opweave/Support/Error.h"

#include "Schema_bfbs_generated.h"
#include "flatbuffers/flexbuffers.h"
#include "flatbuffers/reflection.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace opweave::tflite {
namespace {

const reflection::Schema &reflected() {
  // The generated array is not aligned.
  static const std::vector<uint8_t> kBytes(schema::ModelBinarySchema().begin(),
                                           schema::ModelBinarySchema().end());
  return *reflection::GetSchema(kBytes.data());
}

Field readField(const flatbuffers::Table &table, const reflection::Field &field) {
  switch (field.type()->base_type()) {
  case reflection::Bool:
    return flatbuffers::GetFieldI<uint8_t>(table, field) != 0;
  case reflection::Float:
    return static_cast<double>(flatbuffers::GetFieldF<float>(table, field));
  case reflection::String:
    return flatbuffers::GetString(flatbuffers::GetFieldS(table, field));
  case reflection::Vector:
    if (field.type()->element() == reflection::Float)
      return listOf<double>(flatbuffers::GetFieldV<float>(table, field));
    return listOf(flatbuffers::GetFieldV<int32_t>(table, field));
  case reflection::Int:
    return int64_t{flatbuffers::GetFieldI<int32_t>(table, field)};
  default:
    break;
  }
  // All the others are enums of one byte.
  int64_t value = flatbuffers::GetFieldI<uint8_t>(table, field);
  const auto *named = reflected().enums()->Get(field.type()->index())->values()->LookupByKey(value);
  if (!named)
    fail("its option {} has the unknown value {}", field.name()->str(), value);
  return named->name()->str();
}

/// The fields of the table that a member of a union is.
Fields readMember(const std::string &unionName, int64_t member, const void *table) {
  const auto *type = reflected()
                         .enums()
                         ->LookupByKey(("opweave.tflite.schema." + unionName).c_str())
                         ->values()
                         ->LookupByKey(member);
  Fields fields;
  if (table && type && member != 0)
    for (const reflection::Field *field :
         *reflected().objects()->Get(type->union_type()->index())->fields())
      if (!field->deprecated())
        fields[field->name()->str()] =
            readField(*static_cast<const flatbuffers::Table *>(table), *field);
  return fields;
}

template <typename Vector>
Field readFlexList(const Vector &list) {
  std::vector<int64_t> integers;
  std::vector<double> reals;
  bool hasFloats = false;
  for (size_t i = 0; i < list.size(); ++i) {
    hasFloats |= list[i].IsFloat();
    integers.push_back(list[i].IsIntOrUint() ? list[i].AsInt64() : 0);
    reals.push_back(list[i].AsDouble());
  }
  return hasFloats ? Field(reals) : Field(integers);
}

std::optional<Field> readFlexValue(flexbuffers::Reference value) {
  if (value.IsBool())
    return value.AsBool();
  if (value.IsIntOrUint())
    return value.AsInt64();
  if (value.IsFloat())
    return value.AsDouble();
  if (value.IsString())
    return value.AsString().str();
  if (value.IsTypedVector())
    return readFlexList(value.AsTypedVector());
  if (value.IsUntypedVector())
    return readFlexList(value.AsVector());
  return std::nullopt;
}

const schema::Tensor &tensorAt(const schema::SubGraph &graph, const std::vector<int64_t> &indices,
                               size_t position, const char *noun) {
  if (position >= indices.size() || indices[position] == Operation::kAbsent)
    fail("{} {} is missing", noun, position);
  return File::tensor(graph, indices[position]);
}

} // namespace

Operation::Operation(const File &file, const schema::SubGraph &graph,
                     const schema::Operator &stored)
    : inputs(listOf(stored.inputs())), outputs(listOf(stored.outputs())),
      intermediates(listOf(stored.intermediates())), file(file), graph(graph), stored(stored) {
  const schema::OperatorCode &code = file.codeOf(stored);
  // Codes up to 127 may be in either field.
  auto builtin = std::max(code.builtin_code(),
                          static_cast<schema::BuiltinOperator>(code.deprecated_builtin_code()));
  isCustom = builtin == schema::BuiltinOperator::CUSTOM;
  name = isCustom ? flatbuffers::GetString(code.custom_code())
                  : schema::EnumNameBuiltinOperator(builtin);
  if (name.empty())
    name = fmt::format("operator code {}", static_cast<int>(builtin));
  for (int64_t index : inputs)
    if (index != kAbsent)
      File::tensor(graph, index);
  for (int64_t index : outputs)
    File::tensor(graph, index);
}

const schema::Tensor &Operation::input(size_t position) const {
  return tensorAt(graph, inputs, position, "input");
}

const schema::Tensor &Operation::output(size_t position) const {
  return tensorAt(graph, outputs, position, "output");
}

const schema::Tensor &Operation::intermediate(size_t position) const {
  return tensorAt(graph, intermediates, position, "intermediate tensor");
}

bool Operation::has(schema::TensorType type) const {
  return llvm::any_of(llvm::concat<const int64_t>(inputs, outputs), [&](int64_t index) {
    return index != kAbsent && File::tensor(graph, index).type() == type;
  });
}

std::vector<int64_t> Operation::integers(size_t position) const {
  if (!file.isConstant(input(position)) || !elementTypeOf(input(position)).isInteger())
    fail("input {} must be a constant of integers", position);
  return file.elementsOf(input(position)).values<int64_t>();
}

Fields Operation::builtinOptions() const {
  Fields fields = readMember("BuiltinOptions", static_cast<int64_t>(stored.builtin_options_type()),
                             stored.builtin_options());
  fields.merge(readMember("BuiltinOptions2", static_cast<int64_t>(stored.builtin_options_2_type()),
                          stored.builtin_options_2()));
  return fields;
}

Fields Operation::customOptions() const {
  llvm::StringRef unaligned = file.customOptionsOf(stored);
  if (unaligned.empty())
    return {};
  std::vector<uint8_t> bytes(unaligned.bytes_begin(), unaligned.bytes_end()), visited;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      !flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited) ||
      !flexbuffers::GetRoot(bytes).IsMap())
    fail("its options are damaged, or are not a FlexBuffers map");
  flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  Fields fields;
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i)
    if (std::optional<Field> value = readFlexValue(map.Values()[i]))
      fields[map.Keys()[i].AsKey()] = *value;
  return fields;
}

std::vector<int64_t> Operation::customInts(size_t count) const {
  llvm::StringRef bytes = file.customOptionsOf(stored);
  if (bytes.size() < count * sizeof(int32_t))
    fail("its options have {} bytes, and need {}", bytes.size(), count * sizeof(int32_t));
  return HostTensor(kInt32, {static_cast<int64_t>(count)}, bytes.data(), nullptr)
      .clone()
      .values<int64_t>();
}

int64_t integerOf(const Fields &fields, std::string_view name, int64_t otherwise) {
  auto found = fields.find(name);
  if (found == fields.end())
    return otherwise;
  if (const auto *flag = std::get_if<bool>(&found->second))
    return *flag;
  if (const auto *integer = std::get_if<int64_t>(&found->second))
    return *integer;
  if (const auto *real = std::get_if<double>(&found->second); real && std::abs(*real) < 0x1p53)
    return static_cast<int64_t>(*real);
  fail("its option {} must be a number", name);
}

double realOf(const Fields &fields, std::string_view name) {
  auto found = fields.find(name);
  const auto *real = found == fields.end() ? nullptr : std::get_if<double>(&found->second);
  return real ? *real : static_cast<double>(integerOf(fields, name));
}

std::string textOf(const Fields &fields, std::string_view name) {
  auto found = fields.find(name);
  const auto *text = found == fields.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text ? *text : "";
}

} // namespace opweave::tflite
