// The commands that run a model once: run and verify.
#include "Inputs.h"
#include "Loading.h"
#include "opweave/Support/Accuracy.h"
#include "opweave/Support/NumPy.h"

#include <cmath>
#include <numeric>

namespace opweave::cli {
namespace {

constexpr size_t kShownElements = 6;

template <typename T>
std::string summarize(const HostTensor &tensor) {
  std::vector<T> values = tensor.values<T>();
  auto show = [&](T value) {
    if constexpr (std::is_floating_point_v<T>)
      return fmt::format("{:.6g}", value);
    else
      return tensor.type().isSigned() ? std::to_string(value)
                                      : std::to_string(static_cast<uint64_t>(value));
  };
  std::string text = "[";
  for (size_t i = 0; i < std::min(values.size(), kShownElements); ++i)
    text.append(i > 0 ? ", " : "").append(show(values[i]));
  if (values.size() <= kShownElements)
    return text + "]";
  text += ", ...]";
  if (size_t nans = std::erase_if(values, [](T value) { return std::isnan(value); }))
    text += fmt::format("  {} NaN", nans);
  if (values.empty())
    return text;
  auto [low, high] = std::ranges::minmax(values);
  double total = std::accumulate(values.begin(), values.end(), 0.0);
  return text + fmt::format("  min {}  max {}  mean {:.6g}", show(low), show(high),
                            total / static_cast<double>(values.size()));
}

void deliver(const Options &options, const std::vector<NamedTensor> &outputs) {
  if (!options.outputArchive.empty())
    return writeNpz(options.outputArchive, outputs);
  for (const auto &[name, tensor] : outputs)
    fmt::print("{}  {}  {}\n", name, tensor.describe(),
               tensor.type().isFloat() ? summarize<double>(tensor) : summarize<int64_t>(tensor));
}

void interpret(const Options &options) {
  std::unique_ptr<Compilation> compilation = openModel(options);
  compilation->advanceTo(Stage::Lowered);
  std::vector<InputPort> ports;
  for (const weave::Port &port : compilation->inputs())
    ports.push_back({port.name, port.type.getElement(), port.type.getShape()});
  std::vector<HostTensor> results = compilation->interpret(readInputs(options, ports));
  std::vector<NamedTensor> outputs;
  for (auto [port, result] : llvm::zip(compilation->outputs(), results))
    outputs.push_back({port.name, result});
  deliver(options, outputs);
}

std::vector<NamedTensor> runNamed(Session &session, std::span<const HostTensor> inputs) {
  std::vector<NamedTensor> outputs;
  for (const HostTensor &result : session.run(inputs))
    outputs.push_back({opweave_model_output(session.model.get(), outputs.size())->name, result});
  return outputs;
}

} // namespace

void run(const Options &options) {
  checkNotTheModel(options, options.outputArchive);
  if (options.interpret)
    return interpret(options);
  Session session = openSession(options);
  deliver(options, runNamed(session, readInputs(options, inputPortsOf(session.model.get()))));
}

void verify(const Options &options) {
  std::unique_ptr<Compilation> reference = openModel(options);
  Session session = openSession(options);
  std::vector<HostTensor> inputs = readOrMakeInputs(options, inputPortsOf(session.model.get()));
  std::vector<NamedTensor> outputs = runNamed(session, inputs);
  size_t failures = 0;
  for (auto [output, expected] : llvm::zip(outputs, reference->interpret(inputs))) {
    Difference difference = compare(output.tensor, expected);
    failures += !difference.meetsContract();
    fmt::print("{}  {}  relative error {:.2g}{}  {}\n", output.name, expected.describe(),
               difference.relativeError,
               difference.mismatches ? fmt::format(", {} mismatches", difference.mismatches) : "",
               difference.meetsContract() ? "ok" : "FAILED");
  }
  if (failures > 0)
    fail("{}: {} of {} outputs differ from the interpreter's by more than the limit of {}",
         options.model, failures, outputs.size(), kMaxRelativeError);
}

} // namespace opweave::cli
