#include "Attributes.h"

#include "opweave/Support/Error.h"

namespace opweave::tflite {
namespace {

/// A value of the wrong kind is left for the op's verifier to name.
mlir::Attribute convert(mlir::Builder &builder, const DialectDefinition &dialect,
                        const AttributeDefinition &definition, const Fields &fields) {
  const Field &field = fields.at(definition.name);
  if (const auto *text = std::get_if<std::string>(&field))
    return dialect.enums.contains(definition.type) ? builder.getAttr<weave::CaseAttr>(*text)
                                                   : mlir::Attribute(builder.getStringAttr(*text));
  if (const auto *reals = std::get_if<std::vector<double>>(&field))
    return builder.getDenseF64ArrayAttr(*reals);
  if (const auto *integers = std::get_if<std::vector<int64_t>>(&field))
    return definition.type == "float"
               ? builder.getDenseF64ArrayAttr(llvm::to_vector_of<double>(*integers))
               : mlir::Attribute(builder.getDenseI64ArrayAttr(*integers));
  if (definition.type == "bool")
    return builder.getBoolAttr(flagOf(fields, definition.name));
  if (definition.type == "float")
    return builder.getF64FloatAttr(realOf(fields, definition.name));
  return builder.getI64IntegerAttr(integerOf(fields, definition.name));
}

mlir::DictionaryAttr convertAll(mlir::Builder &builder, const DialectDefinition &dialect,
                                const std::vector<AttributeDefinition> &definitions,
                                const Fields &fields) {
  mlir::NamedAttrList attributes;
  for (const AttributeDefinition &definition : definitions)
    if (fields.contains(definition.name))
      attributes.set(definition.name, convert(builder, dialect, definition, fields));
  return builder.getDictionaryAttr(attributes);
}

Fields infoOf(const schema::Tensor &tensor) {
  static const std::map<opweave_type, std::string> kNames{
      {OPWEAVE_FLOAT32, "Float32"}, {OPWEAVE_INT8, "QAsymmS8"},  {OPWEAVE_UINT8, "QAsymmU8"},
      {OPWEAVE_INT16, "QSymmS16"},  {OPWEAVE_INT32, "Signed32"}, {OPWEAVE_INT64, "Signed64"}};
  ElementType type = elementTypeOf(tensor);
  std::optional<Quantization> quantization = quantizationOf(tensor);
  if (!quantization)
    return type == kFloat32 ? Fields{{"DataType", kNames.at(type.code)}} : Fields();
  if (!kNames.contains(type.code))
    fail("a quantized tensor cannot be of {}", type.name);
  Fields fields{{"DataType", kNames.at(type.code)}, {"Scales", quantization->scales}};
  if (llvm::any_of(quantization->zeroPoints, [](int64_t zero) { return zero != 0; }))
    fields["Offsets"] = quantization->zeroPoints;
  if (quantization->scales.size() > 1)
    fields["QuantizationDim"] = quantization->axis;
  return fields;
}

} // namespace

mlir::DictionaryAttr attributesFor(mlir::Builder &builder, const front::Operator &op,
                                   const Translation &translation,
                                   std::span<const schema::Tensor *const> operands,
                                   std::span<const schema::Tensor *const> results) {
  auto structure = [&](const char *name, const Fields &fields) {
    const DialectDefinition &armnn = front::findDialect(*builder.getContext(), "armnn");
    return convertAll(builder, armnn, armnn.structs.at(name).fields, fields);
  };
  auto infos = [&](std::span<const schema::Tensor *const> tensors) {
    llvm::SmallVector<mlir::Attribute> list;
    for (const schema::Tensor *tensor : tensors)
      list.push_back(structure("TensorInfo", tensor ? infoOf(*tensor) : Fields()));
    return builder.getArrayAttr(list);
  };
  auto isQuantized = [](const schema::Tensor *tensor) { return tensor && quantizationOf(*tensor); };

  mlir::NamedAttrList attributes(
      convertAll(builder, *op.dialect, op.definition->attributes, translation.attributes));
  if (!translation.activation.empty())
    attributes.set("FusedActivation", structure("ActivationDescriptor", translation.activation));
  if (op.definition->findAttribute("InputInfos") &&
      (llvm::any_of(operands, isQuantized) || llvm::any_of(results, isQuantized))) {
    attributes.set("InputInfos", infos(operands));
    attributes.set("OutputInfos", infos(results));
  }
  return builder.getDictionaryAttr(attributes);
}

} // namespace opweave::tflite
