// A native operator's infer_shape takes only numbers. Where sizes are open, it is asked about a few
// values of them. An output size that stays the same, or follows one of the inputs', keeps that
// form, which lets later nodes fuse and check it. Any other is measured on each run. Each run
// checks all of them, so a wrong guess gives an error and never a wrong result.
#include "opweave/Operators/Native.h"

#include "opweave/Dialect/Model.h"
#include "opweave/Operators/Measures.h"
#include "opweave/Runtime/NativeOperator.h"

#include <nlohmann/json.hpp>

namespace opweave::ops {
namespace {

using native::Entry;
using native::Sizes;

/// The first symbol's value and the step to each next one's: equal and even, tiny, large and odd.
constexpr std::array<std::pair<int64_t, int64_t>, 3> kProbes{{{48, 0}, {1, 2}, {1009, 4}}};

/// The inputs' shapes for some values of their symbols, and all shapes as infer_shape gives them.
struct Answer {
  std::vector<Sizes> given, wanted;
};

std::vector<Sizes> evaluateAt(std::span<const Shape> shapes, int64_t first, int64_t step) {
  SymbolValues values;
  auto valueOf = [&](const Dim::Atom &symbol) -> std::optional<Dim> {
    return values.try_emplace(symbol.text, first + step * std::ssize(values)).first->second;
  };
  std::vector<Sizes> evaluated;
  for (const Shape &shape : shapes) {
    evaluated.emplace_back();
    for (const Dim &size : shape)
      evaluated.back().push_back(std::max<int64_t>(size.substitute(valueOf).constant(), 0));
  }
  return evaluated;
}

/// Leaves out the probes that the operator refuses, unless it refuses all.
std::vector<Answer> probe(native::Operator &callee, std::span<const Shape> inputs) {
  std::vector<Answer> answers;
  std::string refusal;
  for (auto [first, step] : kProbes) {
    std::vector<Sizes> given = evaluateAt(inputs, first, step);
    try {
      answers.push_back({given, callee.inferShapes(given)});
    } catch (const native::Fault &fault) {
      refusal = fault.what();
    }
  }
  if (answers.empty())
    fail("{}; it was asked about made-up values of the open sizes, so fix those with --dim",
         refusal);
  return answers;
}

std::optional<Dim> guess(std::span<const Answer> answers, std::span<const Shape> inputs,
                         size_t output, size_t axis) {
  if (answers.size() < kProbes.size())
    return std::nullopt;
  auto always = [&](auto expected) {
    return llvm::all_of(answers, [&](const Answer &answer) {
      return answer.wanted[output][axis] == expected(answer);
    });
  };
  int64_t first = answers[0].wanted[output][axis];
  if (always([&](const Answer &) { return first; }))
    return first;
  for (size_t input = 0; input < inputs.size(); ++input)
    for (size_t along = 0; along < inputs[input].size(); ++along)
      if (always([&](const Answer &answer) { return answer.given[input][along]; }))
        return inputs[input][along];
  return std::nullopt;
}

Tensor encode(Graph &graph, std::span<const Shape> shapes) {
  Shape words{std::ssize(shapes)};
  for (const Shape &shape : shapes) {
    words.emplace_back(std::ssize(shape));
    llvm::append_range(words, shape);
  }
  return graph.sizes(words);
}

std::vector<Tensor> call(llvm::StringRef callee, Entry entry, Tensor shapes,
                         mlir::ValueRange inputs, mlir::TypeRange types) {
  Graph &graph = shapes.graph();
  auto op = weave::NativeOp::create(graph.builder, graph.location, types, callee, nameOf(entry),
                                    shapes.value(), inputs);
  std::vector<Tensor> results;
  for (mlir::Value result : op.getResults())
    results.emplace_back(graph, result);
  return results;
}

/// Both take the inputs' shapes, and append the outputs'.
void inferFixed(native::Operator &callee, std::vector<Shape> &shapes) {
  std::vector<Sizes> given = evaluateAt(shapes, 0, 0), wanted = callee.inferShapes(given);
  for (size_t i = 0; i < given.size(); ++i)
    if (given[i] != wanted[i])
      callee.refuse(i, given[i], wanted[i]);
  for (const Sizes &shape : llvm::drop_begin(wanted, given.size()))
    shapes.emplace_back(shape.begin(), shape.end());
}

void inferOpen(native::Operator &callee, Graph &graph, std::vector<Shape> &shapes) {
  const std::vector<Shape> inputs = shapes;
  std::vector<Answer> answers = probe(callee, inputs);
  // Each with its position in the encoded shapes.
  std::vector<std::pair<Dim, int64_t>> unknown;
  std::vector<Shape> blanks = inputs;
  int64_t position = 1;
  for (const Shape &shape : inputs)
    position += 1 + std::ssize(shape);
  for (size_t output = inputs.size(); output < answers[0].wanted.size(); ++output) {
    size_t rank = answers[0].wanted[output].size();
    if (llvm::any_of(answers, [&](const Answer &a) { return a.wanted[output].size() != rank; }))
      callee.fail("the rank of an output depends on open sizes; fix those with --dim");
    blanks.emplace_back(rank);
    shapes.emplace_back();
    ++position;
    for (size_t axis = 0; axis < rank; ++axis, ++position) {
      std::optional<Dim> size = guess(answers, inputs, output, axis);
      shapes.back().push_back(size ? *size
                                   : unknown.emplace_back(newSymbol(graph), position).first);
    }
  }
  if (unknown.empty())
    return;
  Tensor encoded = encode(graph, blanks);
  Tensor inferred = call(callee.declared.name, Entry::InferShape, encoded, {}, encoded.type())[0];
  for (const auto &[symbol, place] : unknown)
    defineSymbol(symbol, inferred, place);
}

void loadOperator(mlir::MLIRContext &context, const opweave_operator &declared) {
  native::Operator callee(declared);
  auto [dialect, name] = llvm::StringRef(declared.name).split('.');
  if (name.empty() || name.contains('.'))
    callee.fail("its name must have the form DIALECT.NAME; an ONNX domain goes in onnx_domain");
  if (const DialectDefinition *known = front::definitionsOf(context.getOrLoadDialect(dialect))) {
    if (known->operators.contains(known->canonicalName(name)))
      callee.fail("that name is taken");
    if (declared.onnx_domain && known->onnxDomain != declared.onnx_domain)
      callee.fail("its dialect already has the ONNX domain '" + known->onnxDomain + "'");
  }
  auto values = [](const std::vector<std::string> &names) {
    nlohmann::json list = nlohmann::json::array();
    for (const std::string &each : names)
      list.push_back({{"name", each}});
    return list;
  };
  nlohmann::json definition{{"name", name.str()},
                            {"operands", values(callee.arguments)},
                            {"results", values(callee.outputs)}};
  nlohmann::json file{{"format_version", kDefinitionsFormatVersion},
                      {"dialect", dialect.str()},
                      {"onnx_domain", declared.onnx_domain ? declared.onnx_domain : dialect.str()},
                      {"operators", nlohmann::json::array({definition})}};
  try {
    front::loadDefinitions(
        context, Json::parse(file.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
  } catch (const Error &error) {
    callee.fail(error.what());
  }
  weave::addNativeOperator(context, declared);
}

} // namespace

void loadNativeOperators(mlir::MLIRContext &context, std::span<const opweave_operator> operators) {
  try {
    for (const opweave_operator &declared : operators)
      loadOperator(context, declared);
  } catch (const native::Fault &fault) {
    throw Error(fault.what());
  }
}

std::vector<Tensor> callNative(const opweave_operator &declared, Graph &graph,
                               std::span<const Tensor> inputs) try {
  native::Operator callee(declared);
  std::vector<Shape> shapes;
  llvm::SmallVector<mlir::Value> values;
  for (auto [name, input] : llvm::zip(callee.arguments, inputs)) {
    if (input.element() != kFloat32)
      callee.fail(
          fmt::format("its input '{}' is {}, and must be float32", name, input.type().describe()));
    shapes.push_back(input.shape());
    values.push_back(input.value());
  }
  if (llvm::all_of(shapes, [](const Shape &shape) { return isConstant(shape); }))
    inferFixed(callee, shapes);
  else
    inferOpen(callee, graph, shapes);
  llvm::SmallVector<mlir::Type> types;
  for (const Shape &shape : llvm::drop_begin(shapes, inputs.size()))
    types.push_back(weave::TensorType::of(graph.context(), shape, kFloat32));
  return call(declared.name, Entry::Forward, encode(graph, shapes), values, types);
} catch (const native::Fault &fault) {
  throw Error(fault.what());
}

std::vector<Tensor> nativeGradients(weave::NativeOp forward, std::span<const Tensor> gradients) {
  const opweave_operator *declared =
      weave::findNativeOperator(forward.getContext(), forward.getCallee());
  if (!declared || !declared->info->backward)
    fail("{}: the native operator {} has no backward, and so no gradient",
         weave::describeNodes(forward.getLoc()), forward.getCallee().str());
  llvm::SmallVector<mlir::Value> inputs(forward.getInputs());
  llvm::append_range(inputs, forward.getResults());
  if ((declared->flags & OPWEAVE_NO_OUT_GRAD) == 0)
    for (Tensor gradient : gradients)
      inputs.push_back(gradient.value());
  return call(forward.getCallee(), Entry::Backward, {gradients[0].graph(), forward.getShapes()},
              inputs, forward.getInputs().getTypes());
}

} // namespace opweave::ops
