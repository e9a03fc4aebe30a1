#include "Loading.h"

#include "Inputs.h"
#include "opweave/Codegen/Device.h"
#include "opweave/Compiler/Cache.h"
#include "opweave/Compiler/Options.h"
#include "opweave/Support/Files.h"

#include "llvm/BinaryFormat/Magic.h"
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

opweave::Options compileOptionsOf(const Options &options) {
  FixedSizes sizes = parseFixedSizes(options);
  return {.target = options.target,
          .cpu = options.cpu,
          .triple = options.triple,
          .gpuArchitecture = options.gpuArchitecture,
          .precision = options.precision,
          .shapes = sizes.shapes,
          .dims = sizes.dims,
          .definitions = options.definitions,
          .gradients = options.gradients,
          .layouts = options.layouts,
          .disabled = options.disabled,
          .forcedLayout = options.forcedLayout,
          .strictMath = options.strictMath,
          .operators = loadPlugins(options)};
}

void noteUnverifiedTarget(const Compilation &compilation) {
  if (const auto &device = compilation.target().device;
      device && device->api == artifact::Api::Cuda)
    fmt::print(stderr,
               "opweave: note: the CUDA target is unverified, as it has never run on a GPU; "
               "check its results with `opweave verify`\n");
}

} // namespace

std::vector<opweave_operator> loadPlugins(const Options &options) {
  std::vector<opweave_operator> all;
  for (const std::string &path : options.plugins) {
    const opweave_operator *first = nullptr;
    size_t count = 0;
    if (opweave_plugin_load(path.c_str(), &first, &count) != OPWEAVE_OK)
      throw Error(opweave_last_error());
    all.insert(all.end(), first, first + count);
  }
  return all;
}

CompileOptions resolveOptions(const Options &options) { return resolve(compileOptionsOf(options)); }

bool isArtifact(const std::string &path) {
  llvm::file_magic magic;
  return path.ends_with(".so") ||
         (!llvm::identify_magic(path, magic) && magic == llvm::file_magic::elf_shared_object);
}

std::unique_ptr<Compilation> openModel(const Options &options) {
  if (isArtifact(options.model))
    fail("{}: this needs the model, and not a compiled artifact", options.model);
  CompileOptions resolved = resolveOptions(options);
  resolved.reading.keepsAllResources = !options.outputArchive.empty() && options.gradients.empty();
  return std::make_unique<Compilation>(options.model, resolved);
}

void withProgress(Compilation &compilation, llvm::function_ref<void(const cpu::Progress &)> write) {
  noteUnverifiedTarget(compilation);
  StatusLine status;
  status.show("Simplifying the graph");
  compilation.advanceTo(Stage::Weave);
  status.show("Fusing operators and packing weights");
  write([&](size_t done, size_t total) {
    status.show(done < total ? fmt::format("Compiling kernels: {} of {}", done, total).c_str()
                             : "Linking");
  });
}

void writeArtifact(std::unique_ptr<Compilation> compilation, const std::string &path) {
  withProgress(*compilation, [&](const cpu::Progress &progress) {
    std::move(*compilation).writeArtifact(path, progress);
  });
}

void refuseCompileOptions(const Options &options) {
  if ((!options.cpu.empty() && options.cpu != "native") || !options.triple.empty() ||
      !options.gradients.empty() || !options.layouts.empty() || !options.forcedLayout.empty() ||
      !options.disabled.empty() || options.target != "cpu" || !options.gpuArchitecture.empty() ||
      options.precision != "f32" || options.strictMath)
    fail("{}: an artifact is already compiled, so --target, --cpu, --triple, --gpu-arch, "
         "--precision, --gradients, --layout, --force-layout, --disable and --strict-math do not "
         "apply",
         options.model);
}

Session openSession(const Options &options, Script &script, bool usesCache) {
  if (isArtifact(options.model)) {
    refuseCompileOptions(options);
    return {options.model, options.threads, options.device, loadPlugins(options)};
  }
  std::unique_ptr<Compilation> compilation = openModel(options);
  script = compilation->script();
  std::string warning;
  ArtifactFile artifact = obtainArtifact(
      *compilation, compileOptionsOf(options), usesCache,
      [&](const std::string &path) { writeArtifact(std::move(compilation), path); }, warning);
  // It is still here if the cache had the artifact.
  if (compilation)
    noteUnverifiedTarget(*std::exchange(compilation, nullptr));
  if (!warning.empty())
    fmt::print(stderr, "opweave: note: {}\n", warning);
  try {
    return {artifact.path(), options.threads, options.device, loadPlugins(options)};
  } catch (const Error &error) {
    llvm::StringRef message = error.what();
    throw message.consume_front(artifact.path()) ? Error(options.model + message.str()) : error;
  }
}

} // namespace opweave::cli
