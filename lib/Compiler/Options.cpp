#include "opweave/Compiler/Options.h"

#include "opweave/Codegen/GPU.h"
#include "opweave/Support/Json.h"

#include "llvm/TargetParser/Triple.h"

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

cpu::Target cpuOf(const Options &options) {
  if (options.triple.empty())
    return cpu::Target::named(options.cpu.empty() ? "native" : options.cpu);
  llvm::Triple triple = parseTriple(options.triple);
  // An AArch64 CPU's name only tunes the code, which needs no extension.
  const char *baseline = triple.isX86() ? "x86-64" : "neoverse-n1";
  cpu::Target target = cpu::Target::named(options.cpu.empty() ? baseline : options.cpu);
  if (llvm::Triple(target.triple).getArch() != triple.getArch())
    fail("'{}' is not a CPU of the triple '{}'; name one such as {}", options.cpu, options.triple,
         baseline);
  return target;
}

cpu::Target targetOf(const Options &options) {
  cpu::Target host = cpuOf(options);
  host.hasStrictMath = options.strictMath;
  if (options.target == "vulkan" || options.target == "cuda")
    return gpu::attach(host, {options.target, options.gpuArchitecture, options.precision});
  if (options.target != "cpu")
    fail("'{}' is not a target; use cpu, vulkan or cuda", options.target);
  if (!options.gpuArchitecture.empty() || options.precision != "f32")
    fail("--gpu-arch and --precision need a GPU; add --target cuda or --target vulkan");
  return host;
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
  resolved.pipeline = {targetOf(options), options.gradients, options.layouts, options.forcedLayout,
                       options.disabled};
  resolved.definitionFiles = options.definitions;
  return resolved;
}

} // namespace opweave
