#include "opweave/Compiler/Compilation.h"

#include "opweave/Codegen/ArtifactBuilder.h"
#include "opweave/Compiler/Catalog.h"
#include "opweave/Interpreter/Interpreter.h"
#include "opweave/Runtime/Ports.h"
#include "opweave/Support/Error.h"

#include <deque>

namespace opweave {
namespace {

constexpr int64_t kMaxPrintedElements = 64;

/// Checks `inputs` as the runtime does.
SymbolValues bindInputs(const std::vector<weave::Port> &ports, std::span<const HostTensor> inputs) {
  std::deque<std::string> texts;
  std::deque<std::vector<int64_t>> shapes;
  std::deque<std::vector<const char *>> names;
  std::vector<const char *> symbols;
  std::vector<opweave_port> plainPorts;
  std::vector<opweave_tensor> tensors;
  for (auto [port, input] : llvm::zip(ports, inputs)) {
    shapes.emplace_back();
    names.emplace_back();
    for (const Dim &size : port.type.getShape()) {
      shapes.back().push_back(size.isConstant() ? size.constant() : -1);
      names.back().push_back(texts.emplace_back(size.str()).c_str());
      if (size.isSymbol() && llvm::count(texts, texts.back()) == 1)
        symbols.push_back(texts.back().c_str());
    }
    plainPorts.push_back({port.name.c_str(), port.type.getElement().code, shapes.back().size(),
                          shapes.back().data(), names.back().data()});
    tensors.push_back(input.view());
  }
  std::vector<int64_t> values(symbols.size());
  bindSymbols(plainPorts, tensors, symbols, values);
  SymbolValues bound;
  for (auto [symbol, value] : llvm::zip(symbols, values))
    bound[symbol] = value;
  for (size_t i = 0; i < ports.size(); ++i)
    if (evaluate(ports[i].type.getShape(), bound) != inputs[i].shape())
      refuseInput(plainPorts[i], tensors[i], describeSymbols(symbols, values));
  return bound;
}

} // namespace

Compilation::Compilation(const std::string &path, const CompileOptions &options)
    : Compilation(path, options.pipeline) {
  read = [this, options](mlir::MLIRContext &into) {
    loadDefinitionFiles(into, options.definitionFiles, options.nativeOperators);
    fileScript = {};
    return inFile(name, [&] { return readModel(into, name, options.reading, fileScript); });
  };
  model = read(context);
}

Compilation::Compilation(std::string modelName, Reader reader, PipelineOptions options)
    : Compilation(std::move(modelName), std::move(options)) {
  read = std::move(reader);
  model = inFile(name, [&] { return read(context); });
}

Compilation::Compilation(std::string modelName, PipelineOptions options)
    : name(std::move(modelName)), options(std::move(options)) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](mlir::Diagnostic &diagnostic) {
    std::string nodes = weave::describeNodes(diagnostic.getLocation());
    errors.push_back(nodes + (nodes.empty() ? "" : ": ") + diagnostic.str());
  });
}

void Compilation::advanceTo(Stage wanted) {
  mlir::PassManager passes(&context, mlir::func::FuncOp::getOperationName());
  while (stage < wanted) {
    stage = static_cast<Stage>(static_cast<int>(stage) + 1);
    addPasses(passes, stage, options);
  }
  if (!passes.empty())
    std::ignore = passes.run(weave::graphOf(*model));
  if (errors.size() == 1)
    fail("{}: {}", name, errors[0]);
  if (!errors.empty())
    fail("{}: {} nodes cannot be compiled:\n  {}", name, errors.size(), fmt::join(errors, "\n  "));
}

std::vector<weave::Port> Compilation::inputs() const {
  return weave::inputsOf(weave::graphOf(*model));
}

std::vector<weave::Port> Compilation::outputs() const {
  return weave::outputsOf(weave::graphOf(*model));
}

std::string Compilation::print(Stage wanted, bool withWeights) {
  advanceTo(wanted);
  std::string text;
  llvm::raw_string_ostream stream(text);
  mlir::OpPrintingFlags flags;
  model->print(stream, withWeights ? flags.enableDebugInfo()
                                   : flags.elideLargeResourceString(kMaxPrintedElements));
  return text;
}

std::string Compilation::list(cpu::Listing listing) {
  advanceTo(Stage::Fused);
  return cpu::listKernels(weave::graphOf(*model), options.target, listing);
}

std::vector<HostTensor> Compilation::interpret(std::span<const HostTensor> tensors) {
  advanceTo(Stage::Lowered);
  return opweave::interpret(weave::graphOf(*model), tensors, bindInputs(inputs(), tensors));
}

void Compilation::writeArtifact(const std::string &path, const cpu::Progress &progress,
                                const std::string &symbol) && {
  cpu::ArtifactBuilder artifact(1 + options.lesserTargets.size(), symbol);
  advanceTo(Stage::Fused);
  artifact.add(graph(), options.target, progress);
  // Passes free the weights that they replace, so each variant starts from the model's file.
  for (const cpu::Target &target : options.lesserTargets) {
    PipelineOptions lesser = options;
    lesser.target = target;
    Compilation variant(name, read, lesser);
    variant.advanceTo(Stage::Fused);
    artifact.add(variant.graph(), target, progress);
  }
  artifact.finish(path);
}

} // namespace opweave
