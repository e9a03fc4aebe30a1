// Shrinks a failing model by delta debugging.
//
// 1. Leave out ever shorter runs of outputs, and then of nodes, as long as the symptom stays.
// 2. What a dropped node read becomes an output. What it gave becomes an input or a weight, with
//    the elements that the interpreter finds for it, so each node that is left sees the same data.
// 3. Fix the open sizes, if the symptom allows that.
#include "opweave/Report/Reduction.h"

#include "opweave/Compiler/Catalog.h"
#include "opweave/Readers/InMemory.h"
#include "opweave/Readers/OnnxParts.h"
#include "opweave/Support/Error.h"
#include "opweave/Support/Isolated.h"

#include "llvm/ADT/StringSet.h"

#include <nlohmann/json.hpp>

#include <chrono>

namespace opweave {
namespace {

using Part = OnnxParts::Part;
using Kind = IsolatedResult::Kind;

constexpr const char *kDiffers = "its outputs differ from the interpreter's";
/// A part that takes this many times as long as the whole, counted in whole seconds, is stuck.
constexpr unsigned kPatience = 60;

/// An error's cause, without the nodes before it, and without the advice and the shapes after it,
/// in which open sizes may get new names.
llvm::StringRef causeOf(llvm::StringRef message) {
  size_t lastNode = message.rfind("': ");
  message = lastNode == llvm::StringRef::npos ? message : message.substr(lastNode);
  return message.take_until([](char c) { return c == ';' || c == '['; });
}

class Reducer {
public:
  Reducer(const std::string &path, CompileOptions given, const ModelCheck &check)
      : path(path), options(std::move(given)), check(check), file(path), part(file.whole()) {
    // The inputs' shapes already have them, and a part may lack the names.
    options.reading.sizes = {};
  }

  void see(const std::string &name, const HostTensor &tensor, std::span<const Dim> shape) {
    SeenValue &value = values[name] = {tensor, {}};
    for (auto [size, actual] : llvm::zip(shape, tensor.shape()))
      value.sizeNames.push_back(nameOf(size, actual));
  }

  std::optional<Reduction> run() {
    auto start = std::chrono::steady_clock::now();
    symptom = attempt(part);
    if (symptom.kind == Kind::Returned && symptom.text.empty())
      return std::nullopt;
    auto taken = std::chrono::ceil<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
    secondsAllowed = kPatience * taken.count();

    do
      dropRuns(part.outputs, &Reducer::withoutOutputs);
    while (dropRuns(part.nodes, &Reducer::withoutNodes<true>) ||
           dropRuns(part.nodes, &Reducer::withoutNodes<false>));

    learn(part.outputs);
    SeenValues withOpenSizes = values;
    for (auto &[name, value] : values)
      std::ranges::fill(value.sizeNames, "");
    if (!adopt(part))
      values = std::move(withOpenSizes);
    return describe();
  }

private:
  /// A size that the model computes or measures gets a name of its own.
  std::string nameOf(const Dim &size, int64_t value) {
    if (size.isConstant() || (size.isSymbol() && size.str()[0] != '_'))
      return size.isConstant() ? "" : size.str();
    std::string fresh = fmt::format("open{}", sizeNames.size());
    return sizeNames.try_emplace({size.str(), value}, fresh).first->second;
  }

  std::vector<NamedTensor> inputsOf(const Part &some) const {
    std::vector<NamedTensor> inputs;
    for (const std::string &name : file.sourcesOf(some))
      if (!file.isConstant(name))
        inputs.push_back({name, values.at(name).tensor});
    return inputs;
  }

  using Work = std::function<std::string(Compilation &, std::span<const HostTensor>)>;

  IsolatedResult isolate(const Part &some, const Work &work) const {
    auto compileAndWork = [&] {
      std::string bytes = file.serialize(some, values);
      auto read = [&](mlir::MLIRContext &context) {
        Script script;
        loadDefinitionFiles(context, options.definitionFiles, options.nativeOperators);
        return readModelBytes(context, path, bytes, options.reading, script);
      };
      Compilation compilation(path, read, options.pipeline);
      std::vector<HostTensor> inputs;
      for (const NamedTensor &input : inputsOf(some))
        inputs.push_back(input.tensor);
      return work(compilation, inputs);
    };
    return runIsolated(compileAndWork, secondsAllowed);
  }

  IsolatedResult attempt(const Part &some) const {
    return isolate(some, [&](Compilation &compilation, std::span<const HostTensor> inputs) {
      return check(compilation, inputs) ? "" : kDiffers;
    });
  }

  /// Those of `some`'s nodes that its outputs need. With `stopsAtSeen`, seen values need none.
  Part pruned(const Part &some, bool stopsAtSeen = false) const {
    Part needed{{}, some.outputs};
    llvm::StringSet<> wanted(llvm::from_range, some.outputs);
    for (size_t position : llvm::reverse(some.nodes)) {
      const OnnxParts::Node &node = file.nodes[position];
      if (llvm::any_of(node.results, [&](const std::string &name) {
            return wanted.contains(name) && !(stopsAtSeen && values.contains(name));
          })) {
        needed.nodes.push_back(position);
        wanted.insert_range(node.reads);
      }
    }
    std::ranges::reverse(needed.nodes);
    return needed;
  }

  /// Fails for a value that is no tensor, or that comes from a node that cannot be interpreted.
  bool learn(std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string &name) { return values.contains(name); });
    if (names.empty())
      return true;
    auto interpret = [](Compilation &compilation, std::span<const HostTensor> inputs) {
      nlohmann::json all = nlohmann::json::array();
      std::vector<HostTensor> tensors = compilation.interpret(inputs);
      for (auto [port, tensor] : llvm::zip(compilation.outputs(), tensors)) {
        std::vector<std::string> sizes;
        for (const Dim &size : port.type.getShape())
          sizes.push_back(size.str());
        auto bytes = nlohmann::json::binary({tensor.data(), tensor.data() + tensor.byteCount()});
        all.push_back({tensor.type().code, tensor.shape(), sizes, std::move(bytes)});
      }
      std::string text;
      nlohmann::json::to_cbor(all, text);
      return text;
    };
    IsolatedResult result = isolate(pruned({file.whole().nodes, names}, true), interpret);
    if (result.kind != Kind::Returned)
      return false;
    auto all = std::make_shared<nlohmann::json>(nlohmann::json::from_cbor(result.text));
    for (auto [name, fields] : llvm::zip(names, *all)) {
      Shape shape;
      for (const nlohmann::json &size : fields[2])
        shape.push_back(Dim::parse(size.get<std::string>()));
      ElementType type = findElementType(fields[0].get<int64_t>()).value();
      see(name, {type, fields[1].get<std::vector<int64_t>>(), fields[3].get_binary().data(), all},
          shape);
    }
    return true;
  }

  bool adopt(const Part &smaller) {
    if (smaller.outputs.empty() || !learn(file.sourcesOf(smaller)))
      return false;
    IsolatedResult result = attempt(smaller);
    if (result.kind != symptom.kind ||
        (result.kind == Kind::Threw ? !llvm::StringRef(result.text).contains(causeOf(symptom.text))
                                    : result.text != symptom.text))
      return false;
    part = smaller;
    symptom = result;
    return true;
  }

  Part withoutOutputs(ptrdiff_t begin, ptrdiff_t end) const {
    Part smaller = part;
    smaller.outputs.erase(smaller.outputs.begin() + begin, smaller.outputs.begin() + end);
    return pruned(smaller);
  }

  /// Unless it `KeepsOperands` as outputs, which a sequence cannot be, their nodes go too.
  template <bool KeepsOperands>
  Part withoutNodes(ptrdiff_t begin, ptrdiff_t end) const {
    Part smaller{part.nodes, {}};
    llvm::StringSet<> wanted(llvm::from_range, part.outputs);
    for (ptrdiff_t i = begin; KeepsOperands && i < end; ++i)
      wanted.insert_range(file.nodes[part.nodes[i]].reads);
    smaller.nodes.erase(smaller.nodes.begin() + begin, smaller.nodes.begin() + end);
    for (size_t position : smaller.nodes)
      for (const std::string &name : file.nodes[position].results)
        if (wanted.contains(name))
          smaller.outputs.push_back(name);
    return pruned(smaller);
  }

  /// `list` is one of the part's. Returns whether the part shrank.
  bool dropRuns(const auto &list, Part (Reducer::*without)(ptrdiff_t, ptrdiff_t) const) {
    bool hasShrunk = false;
    for (ptrdiff_t length = std::ssize(list); length > 1;) {
      length = (std::min(length, std::ssize(list)) + 1) / 2;
      for (ptrdiff_t end = std::ssize(list); end > 0;
           end = std::min(end - length, std::ssize(list)))
        hasShrunk |= adopt((this->*without)(std::max<ptrdiff_t>(end - length, 0), end));
    }
    return hasShrunk;
  }

  Reduction describe() const {
    Reduction reduction{file.serialize(part, values, /*standsAlone=*/true), inputsOf(part)};
    for (size_t position : part.nodes)
      reduction.nodes.push_back(file.nodes[position].description);
    reduction.formerNodeCount = file.nodes.size();
    llvm::StringRef text = symptom.text;
    text.consume_front(path + ": ");
    reduction.symptom = (symptom.kind == Kind::Crashed ? "it crashes: " : "") + text.str();
    return reduction;
  }

  const std::string &path;
  CompileOptions options;
  const ModelCheck &check;
  OnnxParts file;
  /// The smallest so far.
  Part part;
  IsolatedResult symptom{};
  unsigned secondsAllowed = 0;
  SeenValues values;
  std::map<std::pair<std::string, int64_t>, std::string> sizeNames;
};

} // namespace

std::optional<Reduction> reduceModel(const std::string &path, const CompileOptions &options,
                                     std::span<const NamedTensor> inputs,
                                     std::span<const Shape> shapes, const ModelCheck &check) {
  Reducer reducer(path, options, check);
  for (auto [input, shape] : llvm::zip(inputs, shapes))
    reducer.see(input.name, input.tensor, shape);
  return reducer.run();
}

} // namespace opweave
