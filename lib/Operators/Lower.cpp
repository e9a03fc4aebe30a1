// Finds what lowers a node: its definition's meaning, or else an adapter.
#include "DirectML/Tables.h"
#include "Meanings.h"
#include "ONNX/Tables.h"
#include "opweave/Dialect/JsonNodes.h"

namespace opweave::ops {
namespace {

constexpr int kMaxDepth = 16;

AdapterTable merged(std::initializer_list<AdapterTable (*)()> tables) {
  AdapterTable all;
  for (auto table : tables)
    all.merge(table());
  return all;
}

const Adapter *findAdapter(const front::Operator &op) {
  static const std::map<std::string, AdapterTable> kByConventions{
      {"onnx", merged({onnxPointwise, onnxNetwork, onnxReductions, onnxShapes, onnxIndexing,
                       onnxActivations, onnxResize, onnxSampling, onnxRecurrent, onnxQuantized,
                       onnxTransformer, onnxSignal, onnxContrib})},
      {"directml", merged({dmlElements, dmlNetwork, dmlIndexing, dmlSampling, dmlQuantized})}};
  auto table = kByConventions.find(op.dialect->conventions);
  if (table == kByConventions.end() || !table->second.contains(op.name))
    return nullptr;
  return &table->second.at(op.name);
}

Results lowerMeaning(const Node &node) {
  if (node.op.definition->formula)
    return lowerFormula(node);
  if (node.op.definition->graph)
    return lowerGraph(node);
  if (const Adapter *adapter = findAdapter(node.op))
    return (*adapter)(node);
  fail("the operator {} is not supported", node.op.name);
}

Results lowerWithConventions(const Node &node) {
  return node.op.dialect->conventions == "directml" ? withDmlConventions(node, lowerMeaning)
                                                    : lowerMeaning(node);
}

/// float16 is only for storage, so a node that takes it is computed in float32 and rounded once.
Results lowerWidened(const Node &node) {
  Node wide = node;
  for (mlir::Value &operand : wide.operands)
    if (operand && weave::typeOf(operand).getElement() == kFloat16)
      operand = cast({node.graph(), operand}, kFloat32).value();
  // These ONNX operators choose their own result type, and a graph's nodes are each widened in
  // turn.
  bool choosesType = node.op.dialect->conventions == "onnx" &&
                     llvm::is_contained({"BitCast", "Cast", "CastLike", "DequantizeLinear",
                                         "EyeLike", "LinearAttention"},
                                        node.op.name);
  if (wide.operands == node.operands || choosesType || node.op.definition->graph)
    return lowerWithConventions(node);
  Results results = lowerWithConventions(wide);
  const OperatorVersion &definition = *node.op.definition;
  for (auto [i, result] : llvm::enumerate(results)) {
    // A result follows the operands of its type variable.
    const std::string &type = definition.results[std::min(i, definition.results.size() - 1)].type;
    bool isHalf = llvm::any_of(llvm::zip(definition.operands, node.operands), [&](auto operand) {
      auto [form, value] = operand;
      return form.type == type && value && weave::typeOf(value).getElement() == kFloat16;
    });
    bool isDeclared = i < node.results.size() && node.results[i];
    if (result.element() == kFloat32 &&
        (isDeclared ? node.results[i].getElement() == kFloat16 : isHalf))
      result = cast(result, kFloat16);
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
  if (node.depth > kMaxDepth)
    fail("operators are nested more than {} deep; is {} defined through itself?", kMaxDepth,
         node.op.name);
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
