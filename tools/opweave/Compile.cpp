// The commands that run nothing: compile and check.
#include "Loading.h"
#include "opweave/Compiler/StaticObject.h"
#include "opweave/Support/Files.h"

#include "llvm/ADT/ScopeExit.h"

namespace opweave::cli {
namespace {

std::string listing(Compilation &compilation, const Options &options) {
  const std::string &stage = options.emit;
  const std::map<std::string, Stage> graphs{
      {"front", Stage::Front}, {"weave", Stage::Weave}, {"fused", Stage::Fused}};
  const std::map<std::string, cpu::Listing> code{{"kernels", cpu::Listing::Kernels},
                                                 {"llvm", cpu::Listing::Llvm},
                                                 {"asm", cpu::Listing::Assembly}};
  return graphs.contains(stage) ? compilation.print(graphs.at(stage), !options.output.empty())
                                : compilation.list(code.at(stage));
}

void printPorts(const char *title, const std::vector<weave::Port> &ports) {
  fmt::print("{}:\n", title);
  for (const weave::Port &port : ports)
    fmt::print("  {}  {}\n", port.name, port.type ? port.type.describe() : "(unknown)");
}

} // namespace

void compile(const Options &options) {
  if (options.output.empty() && options.emit.empty())
    fail("name the artifact with -o, as in -o model.so");
  bool isObject = options.emit.empty() && options.output.ends_with(".o");
  if (!isObject && !(options.header.empty() && options.objectName.empty()))
    fail("--header and --name are for an object; name one with -o, as in -o model.o");
  if (!options.emit.empty() && llvm::is_contained(options.cpu, ','))
    fail("--emit shows the code for one CPU; name just one with --cpu");
  for (const std::string &output : {options.output, options.header})
    checkNotTheModel(options.model, output);
  std::unique_ptr<Compilation> compilation = openModel(options);
  if (isObject)
    withProgress(*compilation, [&](const cpu::Progress &progress) {
      writeStaticObject(std::move(*compilation), options.output, options.header, options.objectName,
                        progress);
    });
  else if (options.emit.empty())
    writeArtifact(std::move(compilation), options.output);
  else if (options.output.empty())
    fmt::print("{}", listing(*compilation, options));
  else
    writeFile(options.output, listing(*compilation, options));
}

void check(const Options &options) {
  std::unique_ptr<Compilation> compilation = openModel(options);
  {
    // Lowering finds the outputs' types, and as many as it can when it fails.
    llvm::scope_exit listPorts([&] {
      printPorts("Inputs", compilation->inputs());
      printPorts("Outputs", compilation->outputs());
    });
    compilation->advanceTo(Stage::Lowered);
  }
  fmt::print("Every node is supported.\n");
}

} // namespace opweave::cli
