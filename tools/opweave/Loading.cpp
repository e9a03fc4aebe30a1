#include "Loading.h"

#include "Inputs.h"
#include "opweave/Codegen/Device.h"
#include "opweave/Codegen/GPU.h"
#include "opweave/Support/Files.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

namespace opweave::cli {
namespace {

/// One line on a terminal, which each step rewrites and the end erases.
class StatusLine {
public:
  StatusLine() = default;
  StatusLine(const StatusLine &) = delete;
  StatusLine &operator=(const StatusLine &) = delete;
  ~StatusLine() { show(""); }

  void show(const char *text) const {
    if (isTerminal)
      std::fprintf(stderr, "\r\033[K%s", text);
  }

private:
  bool isTerminal = llvm::sys::Process::StandardErrHasColors();
};

cpu::Target targetOf(const Options &options) {
  cpu::Target host = cpu::Target::named(options.cpu);
  host.hasStrictMath = options.strictMath;
  if (options.target == "cpu") {
    if (!options.gpuArchitecture.empty() || options.precision != "f32")
      fail("--gpu-arch and --precision need a GPU; add --target cuda or --target vulkan");
    return host;
  }
  return gpu::attach(host, {options.target, options.gpuArchitecture, options.precision});
}

} // namespace

bool isArtifact(const std::string &path) {
  llvm::file_magic magic;
  return path.ends_with(".so") ||
         (!llvm::identify_magic(path, magic) && magic == llvm::file_magic::elf_shared_object);
}

std::unique_ptr<Compilation> openModel(const Options &options) {
  if (isArtifact(options.model))
    fail("{}: this needs the model, and not a compiled artifact", options.model);
  return std::make_unique<Compilation>(
      options.model, CompileOptions{{parseFixedSizes(options),
                                     !options.outputArchive.empty() && options.gradients.empty()},
                                    {targetOf(options), options.gradients, options.layouts,
                                     options.forcedLayout, options.disabled},
                                    options.definitions});
}

void writeArtifact(std::unique_ptr<Compilation> compilation, const std::string &path) {
  if (const auto &device = compilation->target().device;
      device && device->api == artifact::Api::Cuda)
    fmt::print(stderr,
               "opweave: note: the CUDA target is unverified, as it has never run on a GPU; "
               "check its results with `opweave verify`\n");
  StatusLine status;
  status.show("Simplifying the graph");
  compilation->advanceTo(Stage::Weave);
  status.show("Fusing operators and packing weights");
  std::move(*compilation).writeArtifact(path, [&](size_t done, size_t total) {
    status.show(done < total ? fmt::format("Compiling kernels: {} of {}", done, total).c_str()
                             : "Linking");
  });
}

void refuseCompileOptions(const Options &options) {
  if (options.cpu != "native" || !options.gradients.empty() || !options.layouts.empty() ||
      !options.forcedLayout.empty() || !options.disabled.empty() || options.target != "cpu" ||
      !options.gpuArchitecture.empty() || options.precision != "f32" || options.strictMath)
    fail("{}: an artifact is already compiled, so --target, --cpu, --gpu-arch, --precision, "
         "--gradients, --layout, --force-layout, --disable and --strict-math do not apply",
         options.model);
}

Session openSession(const Options &options, Script &script) {
  if (isArtifact(options.model)) {
    refuseCompileOptions(options);
    return {options.model, options.threads, options.device};
  }
  TemporaryFile artifact("so");
  std::unique_ptr<Compilation> compilation = openModel(options);
  script = compilation->script();
  writeArtifact(std::move(compilation), artifact.path());
  return {artifact.path(), options.threads, options.device};
}

void checkNotTheModel(const Options &options, const std::string &path) {
  if (llvm::sys::fs::equivalent(options.model, path))
    fail("{}: the output would replace the model; choose another name", path);
}

} // namespace opweave::cli
