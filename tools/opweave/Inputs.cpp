#include "Inputs.h"

#include "Loading.h"
#include "opweave/Support/Encodings.h"
#include "opweave/Support/NumPy.h"

#include "llvm/ADT/StringExtras.h"

#include <random>

namespace opweave::cli {
namespace {

/// For a size that neither the model nor the user fixes, unless it is an input's first.
constexpr int64_t kDefaultSize = 64;

int64_t parseSize(llvm::StringRef text, const std::string &argument, const char *form) {
  int64_t size = 0;
  if (text.trim().getAsInteger(10, size) || size < 0)
    fail("'{}' is not of the form {}", argument, form);
  return size;
}

std::string describe(const std::vector<InputPort> &ports) {
  std::vector<std::string> all;
  all.reserve(ports.size());
  for (const InputPort &port : ports)
    all.push_back(fmt::format("'{}' {}{}", port.name, port.type.name, str(port.shape)));
  return all.empty() ? "no inputs" : fmt::format("{}", fmt::join(all, ", "));
}

/// An artifact's open sizes, with those that the options fix filled in.
std::vector<Shape> applyFixedSizes(const Options &options, const std::vector<InputPort> &ports) {
  std::vector<DeclaredInput> declared;
  for (const InputPort &port : ports) {
    std::vector<DeclaredInput::Size> sizes;
    for (const Dim &size : port.shape)
      sizes.push_back(size.isConstant() ? DeclaredInput::Size{size.constant(), ""}
                                        : DeclaredInput::Size{-1, size.str()});
    declared.push_back({port.name, sizes});
  }
  return resolveInputShapes(declared,
                            isArtifact(options.model) ? parseFixedSizes(options) : FixedSizes());
}

/// NumPy's files cannot name an encoded type, so they hold its bits.
HostTensor withBitsOf(ElementType type, const HostTensor &array) {
  if (!type.isEncoded() || array.type() != findElementType(ElementType::Kind::Unsigned, type.bytes))
    return array;
  return {type, array.shape(), array.data(), std::make_shared<HostTensor>(array)};
}

std::vector<HostTensor> makeInputs(const Options &options, const std::vector<InputPort> &ports) {
  std::mt19937_64 random(0); // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
  Sizes chosen = chooseSizes(options, ports);
  for (const std::string &name : chosen.defaults)
    fmt::print(stderr, "opweave: note: using {} = {}; choose another size with --dim or --shape\n",
               name, chosen.values[name]);
  std::vector<HostTensor> inputs;
  for (const InputPort &port : ports) {
    HostTensor tensor(port.type, evaluate(port.shape, chosen.values));
    std::vector<double> values(tensor.size());
    std::normal_distribution<double> normal;
    // Integers are often indices or masks, and 0 and 1 are valid as both.
    for (double &value : values)
      value = isReal(port.type) ? normal(random) : static_cast<double>(random() % 4 != 0);
    tensor.write<double>(0, values);
    inputs.push_back(tensor);
  }
  return inputs;
}

} // namespace

std::vector<InputPort> inputPortsOf(const opweave_model *model) {
  std::vector<InputPort> ports;
  while (const opweave_port *port = opweave_model_input(model, ports.size())) {
    ports.push_back({port->name, findElementType(port->type).value(), {}});
    for (const char *size : std::span(port->size_names, port->rank))
      ports.back().shape.push_back(Dim::parse(size));
  }
  return ports;
}

std::vector<InputPort> inputPortsOf(const std::vector<weave::Port> &inputs) {
  std::vector<InputPort> ports;
  for (const weave::Port &port : inputs)
    ports.push_back({port.name, port.type.getElement(), port.type.getShape()});
  return ports;
}

Sizes chooseSizes(const Options &options, const std::vector<InputPort> &ports) {
  Sizes chosen;
  for (auto [port, shape] : llvm::zip(ports, applyFixedSizes(options, ports)))
    for (auto [axis, size, fixed] : llvm::enumerate(port.shape, shape)) {
      int64_t value = fixed.isConstant() ? fixed.constant() : axis == 0 ? 1 : kDefaultSize;
      if (size.isSymbol() && chosen.values.try_emplace(size.str(), value).second &&
          !fixed.isConstant())
        chosen.defaults.push_back(size.str());
    }
  return chosen;
}

SymbolValues sizesOf(const std::vector<InputPort> &ports, std::span<const HostTensor> inputs) {
  SymbolValues values;
  for (auto [port, input] : llvm::zip(ports, inputs))
    for (auto [size, value] : llvm::zip(port.shape, input.shape()))
      if (size.isSymbol())
        values[size.str()] = value;
  return values;
}

FixedSizes parseFixedSizes(const Options &options) {
  FixedSizes fixed;
  for (const std::string &argument : options.shapes) {
    auto [name, text] = llvm::StringRef(argument).rsplit('=');
    std::vector<int64_t> shape;
    for (llvm::StringRef size : llvm::split(text, 'x'))
      shape.push_back(parseSize(size, argument, "--shape NAME=1x3x224x224"));
    fixed.shapes[name.str()] = shape;
  }
  for (const std::string &argument : options.dims) {
    auto [name, text] = llvm::StringRef(argument).rsplit('=');
    fixed.dims[name.str()] = parseSize(text, argument, "--dim NAME=SIZE");
  }
  return fixed;
}

std::vector<HostTensor> readInputs(const Options &options, const std::vector<InputPort> &ports,
                                   const Script &script) {
  std::map<std::string, HostTensor> given;
  if (!options.inputArchive.empty())
    for (const NamedTensor &array : readNpz(options.inputArchive))
      given[array.name] = array.tensor;
  for (const std::string &argument : options.inputFiles) {
    auto [name, path] = llvm::StringRef(argument).split('=');
    if (path.empty())
      fail("'{}' is not of the form --input NAME=FILE.npy", argument);
    given[name.str()] = readNpy(path.str());
  }
  for (const auto &[name, tensor] : given)
    if (std::ranges::count(ports, name, &InputPort::name) == 0)
      fail("the model has no input '{}'; it expects {}", name, describe(ports));
  for (const auto &[name, initial] : script.defaults) {
    // A resource is flat, but its values may come in any shape.
    HostTensor &tensor = given.try_emplace(name, initial).first->second;
    tensor = tensor.reshaped({tensor.size()});
  }
  std::vector<HostTensor> inputs;
  for (const InputPort &port : ports) {
    if (!given.contains(port.name))
      fail("input '{}' is missing; give it with --inputs or --input. The model expects {}",
           port.name, describe(ports));
    inputs.push_back(withBitsOf(port.type, given[port.name]));
  }
  return inputs;
}

std::vector<HostTensor> readOrMakeInputs(const Options &options,
                                         const std::vector<InputPort> &ports,
                                         const Script &script) {
  if (namesInputs(options))
    return readInputs(options, ports, script);
  std::vector<HostTensor> inputs = makeInputs(options, ports);
  for (auto [port, input] : llvm::zip(ports, inputs))
    if (script.defaults.contains(port.name))
      input = script.defaults.at(port.name);
  return inputs;
}

} // namespace opweave::cli
