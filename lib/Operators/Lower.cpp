// Finds what lowers a node: its definition's meaning, or else an adapter.
#include "ArmNN/Tables.h"
#include "DirectML/Tables.h"
#include "Meanings.h"
#include "ONNX/Structure.h"
#include "ONNX/Tables.h"
#include "TFLite/Tables.h"
#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Operators/Native.h"
#include "opweave/Support/Limits.h"

namespace opweave::ops {
namespace {

AdapterTable merged(std::initializer_list<AdapterTable (*)()> tables) {
  AdapterTable all;
  for (auto table : tables)
    all.merge(table());
  return all;
}

const Adapter *findAdapter(const front::Operator &op) {
  static const std::map<std::string, AdapterTable> kByConventions{
      {"onnx",
       merged({onnxControlFlow, onnxSequences, onnxSelections, onnxPointwise,        onnxNetwork,
               onnxReductions,  onnxShapes,    onnxIndexing,   onnxActivations,      onnxResize,
               onnxSampling,    onnxRecurrent, onnxQuantized,  onnxTransformer,      onnxSignal,
               onnxContrib,     onnxRandom,    onnxText,       onnxContribAttention, onnxPreview})},
      {"directml", merged({dmlElements, dmlNetwork, dmlIndexing, dmlSampling, dmlQuantized})},
      {"armnn", merged({armnnElements, armnnMovement, armnnNetwork, armnnRecurrent, armnnComposites,
                        armnnKernels, tfliteShapes, tfliteIndexing, tfliteNumerics, tfliteRecurrent,
                        tfliteControlFlow})}};
  auto table = kByConventions.find(op.dialect->conventions);
  if (table == kByConventions.end())
    return nullptr;
  // Where dialects share a name and not its meaning, a key names the dialect too.
  for (const std::string &key : {op.dialect->name + "." + op.name, op.name})
    if (table->second.contains(key))
      return &table->second.at(key);
  return nullptr;
}

Results lowerMeaning(const Node &node) {
  if (node.op.definition->formula)
    return lowerFormula(node);
  if (node.op.definition->graph)
    return lowerGraph(node);
  if (const opweave_operator *native = nativeOf(node.graph().context(), node.op))
    return callNative(*native, node.graph(), node.inputs());
  if (const Adapter *adapter = findAdapter(node.op))
    return (*adapter)(node);
  fail("the operator {} is not supported", node.op.name);
}

Results lowerWithConventions(const Node &node) {
  if (node.op.dialect->conventions == "armnn")
    return withArmnnConventions(node, lowerMeaning);
  return node.op.dialect->conventions == "directml" ? withDmlConventions(node, lowerMeaning)
                                                    : lowerMeaning(node);
}

/// The type in which a node computes on its floats, unless they are wider.
ElementType precisionOf(const Node &node) {
  if (node.op.dialect->conventions == "onnx")
    for (const char *name : {"precision", "softmax_precision", "stash_type"})
      if (auto code = llvm::dyn_cast_if_present<mlir::IntegerAttr>(node.find(name));
          code && code.getInt() == kFloat64.code)
        return kFloat64;
  return kFloat32;
}

/// float16 and bfloat16 are only for storage, so a node that takes them is computed in float32 and
/// rounded once. The same goes for float32 in a node that asks for float64.
Results lowerWidened(const Node &node) {
  ElementType precision = precisionOf(node);
  auto isNarrow = [&](weave::TensorType type) {
    ElementType element = type.getElement();
    return (element.isFloat() || element == kBFloat16) && element.bytes < precision.bytes;
  };
  // These operators choose their own result type, and a graph's nodes are each widened in
  // turn.
  bool choosesType =
      node.op.dialect->conventions == "onnx" &&
      llvm::is_contained({"Bernoulli", "BitCast", "Cast", "CastLike", "DequantizeLinear", "EyeLike",
                          "LinearAttention", "RandomNormalLike", "RandomUniformLike"},
                         node.op.name);
  choosesType |= node.op.dialect->name == "tflite" && node.op.name.ends_with("CAST");
  if (choosesType || node.op.definition->graph)
    return lowerWithConventions(node);
  Node wide = node;
  for (mlir::Value &operand : wide.operands)
    if (operand && isNarrow(weave::typeOf(operand)))
      operand = cast({node.graph(), operand}, precision).value();
  if (wide.operands == node.operands)
    return lowerWithConventions(node);
  Results results = lowerWithConventions(wide);
  const OperatorVersion &definition = *node.op.definition;
  for (auto [i, result] : llvm::enumerate(results)) {
    weave::TensorType type = i < node.results.size() ? node.results[i] : nullptr;
    // A result that is not declared follows the operands of its type variable.
    const std::string &name = definition.results[std::min(i, definition.results.size() - 1)].type;
    for (auto [form, value] : llvm::zip(definition.operands, node.operands))
      if (!type && value && form.type == name)
        type = weave::typeOf(value);
    if (result.element() == precision && type && isNarrow(type))
      result = cast(result, type.getElement());
  }
  return results;
}

} // namespace

bool isImplemented(const front::Operator &op) {
  return op.definition->hasMeaning() || findAdapter(op);
}

void checkMeanings(mlir::MLIRContext &context, const DialectDefinition &dialect) {
  for (const auto &[name, versions] : dialect.operators)
    for (const OperatorVersion &version : versions) {
      try {
        for (const AttributeDefinition &attribute : version.attributes)
          if (attribute.defaultValue)
            front::AttributeReader(&context, dialect).read(attribute, *attribute.defaultValue);
        if (version.formula)
          checkFormula(*version.formula, version);
        if (version.graph)
          checkGraph(context, version);
      } catch (const Error &error) {
        fail("operator '{}': {}", name, error.what());
      }
    }
}

Results lower(const Node &node) {
  if (node.depth > limits::kMeaningDepth)
    fail("operators are nested more than {} deep; is {} defined through itself?",
         limits::kMeaningDepth, node.op.name);
  Results results = lowerWidened(node);
  for (auto [result, type] : llvm::zip(results, node.results)) {
    if (!type)
      continue;
    auto differs = [](auto sizes) {
      Dim difference = std::get<0>(sizes) - std::get<1>(sizes);
      return difference.isConstant() && difference != 0;
    };
    if (result.element() != type.getElement() || result.rank() != type.getRank() ||
        llvm::any_of(llvm::zip(result.shape(), type.getShape()), differs))
      fail("its output is declared as {}, and comes out as {}", type.describe(),
           result.type().describe());
    result = conform(result, type.getShape());
  }
  return results;
}

} // namespace opweave::ops
