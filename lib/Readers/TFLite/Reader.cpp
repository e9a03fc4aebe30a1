// Turns a TFLite file's first subgraph into front ops. Other subgraphs become the regions of IF and
// WHILE, or are inlined. A variable that lasts between runs becomes an input and an output.
#include "../Formats.h"
#include "Attributes.h"
#include "opweave/Dialect/Constants.h"
#include "opweave/Support/Limits.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SaveAndRestore.h"

namespace opweave::tflite {
namespace {

using schema::TensorType;
using Values = std::vector<mlir::Value>;

constexpr size_t kMaxNameBytes = 1024;

std::string printable(llvm::StringRef name) {
  name = name.take_front(kMaxNameBytes).split('\0').first;
  return llvm::json::isUTF8(name) ? name.str() : llvm::json::fixUTF8(name);
}

std::string portName(llvm::StringRef wanted, llvm::StringSet<> &taken) {
  std::string name = wanted.str();
  for (size_t copy = taken.size(); !taken.insert(name).second; ++copy)
    name = fmt::format("{}_{}", wanted.str(), copy);
  return name;
}

/// What the readers of all subgraphs share.
struct Reading {
  /// A variable of the kind that VAR_HANDLE names.
  struct Resource {
    /// What CALL_ONCE's subgraph assigns, and the value at this point of a run.
    mlir::Value initial, current;
    bool isWritten = false;
    std::string port;
  };

  ModelBuilder &model;
  File file;
  llvm::StringSet<> inputNames, outputNames;
  std::map<std::string, Resource> resources;
  /// The subgraphs that are being read, the outermost first.
  std::vector<int64_t> nesting;
  bool isInitializing = false;
  int64_t operators = 0;
};

class SubgraphReader {
public:
  SubgraphReader(Reading &reading, int64_t index)
      : reading(reading), model(reading.model), builder(model.builder), file(reading.file),
        graph(file.subgraph(index)) {
    if (llvm::is_contained(reading.nesting, index) ||
        reading.nesting.size() == limits::kTfliteDepth)
      fail("subgraph {} calls itself, or is nested more than {} deep", index, limits::kTfliteDepth);
    reading.nesting.push_back(index);
  }
  SubgraphReader(const SubgraphReader &) = delete;
  SubgraphReader &operator=(const SubgraphReader &) = delete;
  ~SubgraphReader() { reading.nesting.pop_back(); }

  void readAsModel() {
    readInputs();
    readOperators();
    for (int64_t index : listOf(graph.outputs())) {
      portType(index);
      model.addOutput(portName(nameOf(index), reading.outputNames), valueOf(index));
    }
    for (const auto &[index, port] : statePorts)
      model.addOutput(portName(port + ":next", reading.outputNames), valueOf(index));
    for (const auto &[name, resource] : reading.resources)
      if (!resource.port.empty()) {
        model.addOutput(portName(resource.port + ":next", reading.outputNames), resource.current);
        if (resource.initial)
          model.addOutput(portName(resource.port + ":initial", reading.outputNames),
                          resource.initial);
      }
  }

  Values call(const Values &arguments) {
    std::vector<int64_t> inputs = listOf(graph.inputs());
    if (inputs.size() != arguments.size())
      fail("its subgraph has {} inputs, and is given {}", inputs.size(), arguments.size());
    for (auto [index, argument] : llvm::zip(inputs, arguments))
      values[index] = argument;
    readOperators();
    return valuesOf(listOf(graph.outputs()));
  }

private:
  const schema::Tensor &tensor(int64_t index) const { return File::tensor(graph, index); }

  std::string nameOf(int64_t index) const {
    const flatbuffers::String *stored = tensor(index).name();
    std::string name = printable(stored ? llvm::StringRef(stored->c_str(), stored->size()) : "");
    return name.empty() ? fmt::format("tensor_{}", index) : name;
  }

  ElementType portType(int64_t index) const {
    try {
      if (tensor(index).type() == TensorType::COMPLEX64)
        fail("a model cannot take or give complex numbers");
      return elementTypeOf(tensor(index));
    } catch (const Error &error) {
      fail("tensor '{}': {}", nameOf(index), error.what());
    }
  }

  void readInputs() {
    std::vector<int64_t> indices = listOf(graph.inputs());
    std::vector<DeclaredInput> inputs;
    std::vector<ElementType> types;
    std::vector<DeclaredInput::Size *> batches;
    inputs.reserve(indices.size());
    for (int64_t index : indices) {
      std::vector<int64_t> signature = listOf(tensor(index).shape_signature());
      std::vector<DeclaredInput::Size> &sizes =
          inputs.emplace_back(portName(nameOf(index), reading.inputNames)).sizes.emplace();
      for (int64_t size : signature.empty() ? listOf(tensor(index).shape()) : signature)
        sizes.push_back({size, ""});
      if (!sizes.empty() && sizes[0].value < 0)
        batches.push_back(sizes.data());
      types.push_back(portType(index));
    }
    // The file does not say whether the first sizes of several inputs are equal.
    if (batches.size() == 1)
      batches[0]->name = "batch";
    model.addInputs(inputs, types);
    for (auto [index, input] : llvm::zip(indices, inputs))
      values[index] = model.read({input.name}, builder.getUnknownLoc())[0];
  }

  mlir::Value addStateInput(const std::string &port, int64_t index) {
    std::vector<int64_t> shape = listOf(tensor(index).shape());
    checkedByteCount(portType(index), shape);
    return model.addInput(port, weave::TensorType::of(builder.getContext(),
                                                      Shape(shape.begin(), shape.end()),
                                                      portType(index)));
  }

  mlir::Value zeros(const schema::Tensor &variable, mlir::Location location) {
    std::optional<Quantization> quantization = quantizationOf(variable);
    HostTensor zero =
        HostTensor::scalar(elementTypeOf(variable),
                           quantization ? static_cast<double>(quantization->zeroPoints[0]) : 0);
    return create({"armnn.BroadcastTo", {{"BroadcastToShape", listOf(variable.shape())}}},
                  {weave::createConstant(builder, location, zero)}, location)
        ->getResult(0);
  }

  /// Weights in blocks have their scales and zero points in other tensors.
  mlir::Value dequantizeBlocks(mlir::Value weights, const schema::BlockwiseQuantization &blocks,
                               mlir::Location location) {
    Values operands{weights};
    for (int64_t index : {blocks.scales(), blocks.zero_points()})
      if (index != Operation::kAbsent)
        operands.push_back(
            weave::createConstant(builder, location, file.elementsOf(tensor(index))));
    return create({"tflite.DEQUANTIZE_BLOCKS", {{"block_size", int64_t{blocks.block_size()}}}},
                  operands, location)
        ->getResult(0);
  }

  /// Null for a tensor that an operator has to write.
  mlir::Value readStored(const schema::Tensor &stored, mlir::Location location) {
    if (!file.isConstant(stored))
      return stored.is_variable() ? zeros(stored, location) : nullptr;
    mlir::Value weights = weave::createConstant(builder, location, file.elementsOf(stored));
    const schema::QuantizationParameters *quantization = stored.quantization();
    if (!quantization || quantization->details_type() == schema::QuantizationDetails::NONE)
      return weights;
    const auto *blocks = quantization->details_as_BlockwiseQuantization();
    if (!blocks || flatbuffers::VectorLength(blocks->block_shape()) > 0)
      fail("its kind of quantization is not supported");
    return dequantizeBlocks(weights, *blocks, location);
  }

  mlir::Value valueOf(int64_t index) {
    if (mlir::Value known = values[index])
      return known;
    mlir::Location location = model.locate(weave::kWeight, nameOf(index));
    mlir::Value value;
    try {
      value = readStored(tensor(index), location);
    } catch (const Error &error) {
      value = model.addUnsupported(location, {}, 1, error)->getResult(0);
    }
    if (!value)
      fail("tensor '{}' is read before anything writes it", nameOf(index));
    return values[index] = value;
  }

  Values valuesOf(const std::vector<int64_t> &indices) {
    Values all;
    for (int64_t index : indices)
      all.push_back(valueOf(index));
    return all;
  }

  void readOperators() {
    // A variable that the model only reads is a constant, so its readers need to know of all
    // writes.
    forEachOperator([&](const Operation &op) { noteResource(op); });
    forEachOperator([&](const Operation &op) { readOperator(op); });
  }

  void forEachOperator(llvm::function_ref<void(const Operation &)> visit) {
    for (auto [position, stored] : llvm::enumerate(tablesOf(graph.operators()))) {
      try {
        visit(Operation(file, graph, *stored));
      } catch (const Error &error) {
        fail("operator {} of subgraph {}: {}", position, reading.nesting.back(), error.what());
      }
    }
  }

  void noteResource(const Operation &op) {
    if (op.name == "VAR_HANDLE" && !op.outputs.empty()) {
      Fields options = op.builtinOptions();
      std::string container = textOf(options, "container");
      handles[op.outputs[0]] =
          printable((container.empty() ? "" : container + "/") + textOf(options, "shared_name"));
    } else if (op.name == "ASSIGN_VARIABLE" && op.hasInput(0) && !reading.isInitializing) {
      reading.resources[handles[op.inputs[0]]].isWritten = true;
    }
  }

  void readOperator(const Operation &op) {
    // A subgraph is read again at each use, so a small file could otherwise grow exponentially.
    limits::checkNodeCount(++reading.operators);
    mlir::Location location =
        model.locate(op.name, op.outputs.empty() ? "" : nameOf(op.outputs[0]));
    Values results;
    try {
      results = resultsOf(op, location);
      if (results.size() < op.outputs.size())
        fail("it has {} outputs, and gives {}", op.outputs.size(), results.size());
    } catch (const Error &error) {
      // Without outputs, nothing would keep the fault from being erased.
      if (op.outputs.empty() || reading.operators > limits::kNodes)
        fail("{}: {}", op.name, error.what());
      Values operands;
      for (int64_t index : op.inputs)
        if (mlir::Value value = values[index])
          operands.push_back(value);
      llvm::append_range(
          results = {},
          model.addUnsupported(location, operands, op.outputs.size(), error)->getResults());
    }
    for (auto [index, result] : llvm::zip(op.outputs, results))
      values[index] = result;
  }

  Values resultsOf(const Operation &op, mlir::Location location) {
    if (op.isCustom)
      return readTranslated(op, location);
    if (op.name == "IF")
      return readControlFlow(op, {"then_subgraph_index", "else_subgraph_index"}, location);
    if (op.name == "WHILE")
      return readControlFlow(op, {"cond_subgraph_index", "body_subgraph_index"}, location);
    if (op.name == "STABLEHLO_COMPOSITE")
      return SubgraphReader(reading, integerOf(op.builtinOptions(), "decomposition_subgraph_index"))
          .call(valuesOf(op.inputs));
    if (llvm::is_contained({"ASSIGN_VARIABLE", "CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE"},
                           op.name))
      return readResourceOperator(op, location);
    return readTranslated(op, location);
  }

  Values readControlFlow(const Operation &op, std::array<const char *, 2> subgraphs,
                         mlir::Location location) {
    Values operands = valuesOf(op.inputs);
    std::array<std::unique_ptr<mlir::Region>, 2> regions;
    for (auto [region, option] : llvm::zip(regions, subgraphs)) {
      region = std::make_unique<mlir::Region>();
      mlir::OpBuilder::InsertionGuard guard(builder);
      mlir::Block *block = builder.createBlock(region.get());
      Values arguments;
      for (size_t i = op.name == "IF"; i < operands.size(); ++i)
        arguments.push_back(block->addArgument(untyped(), location));
      Values results =
          SubgraphReader(reading, integerOf(op.builtinOptions(), option)).call(arguments);
      weave::YieldOp::create(builder, location, results);
    }
    mlir::ResultRange results =
        find("tflite." + op.name)
            .create(builder, location, operands, std::vector(op.outputs.size(), untyped()),
                    builder.getDictionaryAttr({}), regions)
            ->getResults();
    return {results.begin(), results.end()};
  }

  Values readResourceOperator(const Operation &op, mlir::Location location) {
    if (reading.nesting.size() > 1 + reading.isInitializing)
      fail("variables are supported only in the model's main subgraph");
    if (op.name == "CALL_ONCE") {
      llvm::SaveAndRestore initializing(reading.isInitializing, true);
      return SubgraphReader(reading, integerOf(op.builtinOptions(), "init_subgraph_index"))
          .call({});
    }
    if (op.name == "VAR_HANDLE")
      return {model
                  .addUnsupported(location, {}, 1,
                                  Error("only READ_VARIABLE and ASSIGN_VARIABLE can take it"))
                  ->getResult(0)};
    if (!op.hasInput(0) || !handles.contains(op.inputs[0]))
      fail("its first input must come from VAR_HANDLE");
    const std::string &name = handles[op.inputs[0]];
    Reading::Resource &resource = reading.resources[name];
    bool isFixed = reading.isInitializing || (resource.initial && !resource.isWritten);
    mlir::Value &held = isFixed ? resource.initial : resource.current;
    if (op.name == "ASSIGN_VARIABLE") {
      if (!op.hasInput(1))
        fail("it has no value to assign");
      held = valueOf(op.inputs[1]);
      return {};
    }
    if (!held && !isFixed && !op.outputs.empty()) {
      resource.port = portName(name.empty() ? "variable" : name, reading.inputNames);
      held = addStateInput(resource.port, op.outputs[0]);
    }
    if (!held)
      fail("the variable '{}' has no value yet", name);
    return {held};
  }

  Values readTranslated(const Operation &op, mlir::Location location) {
    Translation translation = translate(op);
    front::Operator found = find(translation.op);
    if (!translation.op.starts_with(found.dialect->name + ".") &&
        !found.definition->attributes.empty())
      translation.attributes = op.customOptions();
    else if (found.definition->findAttribute("type") && !op.outputs.empty())
      translation.attributes["type"] = std::string(elementTypeOf(tensor(op.outputs.back())).name);

    std::vector<const schema::Tensor *> operandTensors, resultTensors(translation.firstOutput);
    for (int64_t index : op.outputs)
      resultTensors.push_back(&tensor(index));
    for (auto [position, result] : translation.updates) {
      resultTensors.resize(std::max(resultTensors.size(), result + 1));
      resultTensors[result] = &op.input(position);
      if (translation.keepsState)
        exposeState(op.inputs[position]);
    }
    Values operands;
    for (size_t position : translation.operands.value_or(
             std::vector(llvm::seq(op.inputs.size()).begin(), llvm::seq(op.inputs.size()).end()))) {
      operandTensors.push_back(op.hasInput(position) ? &op.input(position) : nullptr);
      operands.push_back(op.hasInput(position)
                             ? valueOf(op.inputs[position])
                             : weave::AbsentOp::create(builder, location, builder.getNoneType()));
    }
    while (!operands.empty() && !operandTensors.back()) {
      operands.pop_back();
      operandTensors.pop_back();
    }
    mlir::ResultRange results =
        found
            .create(builder, location, operands, std::vector(resultTensors.size(), untyped()),
                    attributesFor(builder, found, translation, operandTensors, resultTensors))
            ->getResults();
    for (auto [position, result] : translation.updates)
      if (op.input(position).is_variable())
        values[op.inputs[position]] = results[result];
    results = results.drop_front(translation.firstOutput);
    return {results.begin(), results.end()};
  }

  void exposeState(int64_t index) {
    if (!tensor(index).is_variable() || values[index])
      return;
    if (reading.nesting.size() > 1)
      fail("variables are supported only in the model's main subgraph");
    statePorts[index] = portName(nameOf(index), reading.inputNames);
    values[index] = addStateInput(statePorts[index], index);
  }

  mlir::Operation *create(const Translation &translation, const Values &operands,
                          mlir::Location location) {
    front::Operator op = find(translation.op);
    return op.create(builder, location, operands, untyped(),
                     attributesFor(builder, op, translation, {}, {}));
  }

  front::Operator find(llvm::StringRef name) {
    mlir::MLIRContext &context = *builder.getContext();
    auto [dialectName, builtin] = name.split('.');
    if (dialectName == "armnn" || dialectName == "tflite") {
      const DialectDefinition &dialect = front::findDialect(context, dialectName.str());
      if (!dialect.operators.contains(builtin))
        fail("this operator is not supported");
      return {dialect, builtin, dialect.defaultVersion};
    }
    for (const DialectDefinition *dialect : front::allDialects(context))
      if ((dialect->conventions.empty() || dialect->name == "tflite") &&
          dialect->operators.contains(dialect->canonicalName(name)))
        return {*dialect, name, dialect->defaultVersion};
    fail("this custom operator is not supported; define it with --definitions or --plugin");
  }

  mlir::Type untyped() { return builder.getType<weave::UntypedType>(); }

  Reading &reading;
  ModelBuilder &model;
  mlir::OpBuilder &builder;
  const File &file;
  const schema::SubGraph &graph;
  /// By the indices of tensors.
  std::map<int64_t, mlir::Value> values;
  std::map<int64_t, std::string> handles, statePorts;
};

} // namespace
} // namespace opweave::tflite

namespace opweave {

void readTflite(ModelBuilder &model, std::shared_ptr<const llvm::MemoryBuffer> contents) {
  tflite::Reading reading{model, tflite::File(std::move(contents))};
  tflite::SubgraphReader(reading, 0).readAsModel();
}

} // namespace opweave
