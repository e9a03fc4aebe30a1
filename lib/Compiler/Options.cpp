#include "opweave/Compiler/Options.h"

#include "opweave/Codegen/CpuChoices.h"
#include "opweave/Codegen/GPU.h"
#include "opweave/Support/Json.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Triple.h"

#include <set>

namespace opweave {
namespace {

llvm::Triple parseTriple(const std::string &text) {
  llvm::Triple triple(llvm::Triple::normalize(text));
  if ((triple.getArch() != llvm::Triple::x86_64 && triple.getArch() != llvm::Triple::aarch64) ||
      !triple.isOSLinux() ||
      (triple.hasEnvironment() && triple.getEnvironment() != llvm::Triple::GNU))
    fail("the triple '{}' is not supported; use aarch64-linux-gnu or x86_64-linux-gnu", text);
  return triple;
}

/// The best first.
std::vector<cpu::Target> cpusOf(const Options &options) {
  std::optional<llvm::Triple> triple;
  if (!options.triple.empty())
    triple = parseTriple(options.triple);
  std::string usual = !triple ? "native" : triple->isX86() ? "x86-64" : "neoverse-n1";
  std::multimap<std::pair<int64_t, size_t>, cpu::Target, std::greater<>> ranked;
  std::set<std::vector<std::string>> seen;
  for (llvm::StringRef name : llvm::split(options.cpu.empty() ? usual : options.cpu, ',')) {
    cpu::Target cpu = cpu::Target::named(name.str());
    cpu.hasStrictMath = options.strictMath;
    // A triple alone stands for any CPU of its architecture.
    if (triple && options.cpu.empty())
      cpu.features.clear();
    // An artifact asks for no extension that it cannot have a use for.
    if (options.precision != "bf16")
      std::erase_if(cpu.features,
                    [](const std::string &feature) { return feature.ends_with("bf16"); });
    if (triple && llvm::Triple(cpu.triple).getArch() != triple->getArch())
      fail("'{}' is not a CPU of the triple '{}'; name one such as {}", name.str(), options.triple,
           usual);
    if (!ranked.empty() && cpu.triple != ranked.begin()->second.triple)
      fail("'{}' and '{}' are of different architectures; compile an artifact for each",
           ranked.begin()->second.name, cpu.name);
    // The runtime takes the first whose extensions are there, so it would never get to a twin.
    if (seen.insert(cpu.features).second)
      ranked.emplace(std::pair(cpu.vectorBytes, cpu.features.size()), cpu);
  }
  auto cpus = llvm::make_second_range(ranked);
  return {cpus.begin(), cpus.end()};
}

std::vector<cpu::Target> targetsOf(const Options &options) {
  std::vector<cpu::Target> cpus = cpusOf(options);
  // Any CPU of the architecture can be a GPU's host.
  if (options.target == "vulkan" || options.target == "cuda")
    return {gpu::attach(cpus[0], {options.target, options.gpuArchitecture, options.precision})};
  if (options.target != "cpu")
    fail("'{}' is not a target; use cpu, vulkan or cuda", options.target);
  if (!options.gpuArchitecture.empty())
    fail("--gpu-arch needs a GPU; add --target cuda or --target vulkan");
  for (cpu::Target &cpu : cpus)
    cpu.precision = cpu::precisionNamed(options.precision);
  return cpus;
}

void checkSize(const std::string &name, int64_t size) {
  if (size < 0)
    fail("'{}' cannot have the size {}", name, size);
}

} // namespace

CompileOptions resolve(const Options &options) {
  CompileOptions resolved;
  for (const auto &[name, shape] : options.shapes)
    for (int64_t size : shape)
      checkSize(name, size);
  resolved.reading.sizes.shapes = options.shapes;
  for (const auto &[name, size] : options.dims) {
    checkSize(name, size);
    resolved.reading.sizes.dims[name] = size;
  }
  for (const std::string &name : options.disabled)
    if (!llvm::is_contained(rewriteNames(), name))
      fail("'{}' is not a rewrite that can be turned off{}", name,
           didYouMean(name, rewriteNames()));
  std::vector<cpu::Target> targets = targetsOf(options);
  resolved.pipeline = {targets[0],       options.gradients,
                       options.layouts,  options.forcedLayout,
                       options.disabled, {targets.begin() + 1, targets.end()}};
  resolved.definitionFiles = options.definitions;
  resolved.nativeOperators = options.operators;
  return resolved;
}

} // namespace opweave
