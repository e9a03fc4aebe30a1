#include "Machine.h"
#include "opweave/Runtime/Artifact.h"
#include "opweave/Support/Error.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/TargetParser/Host.h"

#include <unistd.h>

namespace opweave::cpu {
namespace {

constexpr std::array kTriples{"x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"};

void describeX86(Target &target, llvm::function_ref<bool(const std::string &)> has) {
#define OPWEAVE_NAME(name) name,
  for (const char *feature : {OPWEAVE_X86_FEATURES(OPWEAVE_NAME)})
    if (has(feature))
      target.features.emplace_back(feature);
#undef OPWEAVE_NAME
  // It is the same instructions, which some CPUs with AVX-512 lack in this encoding.
  if (target.has("avx512vnni"))
    std::erase(target.features, "avxvnni");
  target.vectorBytes = has("avx512vl") ? 64 : has("avx") ? 32 : 16;
  if (target.name.starts_with("znver"))
    target.addPipes = 2;
  if (target.vectorBytes == 64) {
    target.vectorRegisters = 32;
    target.level2Bytes = 1 << 20;
  }
}

void describeAArch64(Target &target, llvm::function_ref<bool(const std::string &)> has) {
  llvm::copy_if(artifact::kAArch64Features, std::back_inserter(target.features), has);
  target.vectorRegisters = 32;
  target.rowPointers = 12;
  target.fmaPipes = 4;
  target.loadsPerCycle = 3;
  target.level1Bytes = 64 << 10;
}

Target describeHost() {
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (host.getArch() != llvm::Triple::x86_64 && host.getArch() != llvm::Triple::aarch64)
    fail("only x86-64 and AArch64 are supported; name such a CPU with --cpu");
  Target target;
  target.name = llvm::sys::getHostCPUName();
  target.triple = kTriples[host.isX86() ? 0 : 1];
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  (host.isX86() ? describeX86 : describeAArch64)(
      target, [&](const std::string &feature) { return features.lookup(feature); });
  for (auto [query, bytes] : {std::pair(_SC_LEVEL1_DCACHE_SIZE, &target.level1Bytes),
                              std::pair(_SC_LEVEL2_CACHE_SIZE, &target.level2Bytes)})
    if (sysconf(query) > 0)
      *bytes = sysconf(query);
  return target;
}

} // namespace

Target Target::named(const std::string &name) {
  if (name == "native")
    return describeHost();
  for (const char *text : kTriples) {
    llvm::Triple triple(text);
    auto infoOf = [&](const std::string &cpu) {
      return std::unique_ptr<llvm::MCSubtargetInfo>(
          codegen::findBackend(triple).createMCSubtargetInfo(triple, cpu, ""));
    };
    if (!infoOf("")->isCPUStringValid(name))
      continue;
    Target target;
    target.name = name;
    target.triple = text;
    std::unique_ptr<llvm::MCSubtargetInfo> info = infoOf(name);
    (triple.isX86() ? describeX86 : describeAArch64)(
        target, [&](const std::string &feature) { return info->checkFeatures("+" + feature); });
    return target;
  }
  fail("'{}' is not a known CPU; use native, or a name such as haswell, x86-64-v3, znver4 or "
       "neoverse-n1",
       name);
}

} // namespace opweave::cpu
