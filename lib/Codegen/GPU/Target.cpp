#include "Backends.h"
#include "opweave/Codegen/GPU.h"
#include "opweave/Support/Error.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace opweave::gpu {
namespace {

struct Architecture {
  std::string_view api, name;
  int64_t subgroupSize, sharedKilobytes, cores;
  double gflops, gbytesPerSecond;
};

/// The first of each API is its default. The last three columns are of a typical chip.
constexpr std::array<Architecture, 5> kArchitectures{{
    {"vulkan", "portable", 8, 32, 32, 8000, 400},
    {"vulkan", "nvidia", 32, 48, 80, 19500, 900},
    {"vulkan", "amd", 32, 64, 60, 19500, 600},
    {"cuda", "sm_80", 32, 48, 108, 19500, 1550},
    {"cuda", "sm_90", 32, 48, 132, 66900, 3350},
}};

constexpr std::array<std::string_view, 4> kPrecisions{"f32", "tf32", "f16", "bf16"};

const Architecture &findArchitecture(const Options &options) {
  std::vector<std::string_view> names;
  for (const Architecture &each : kArchitectures)
    if (each.api == options.api) {
      if (options.architecture.empty() || each.name == options.architecture)
        return each;
      names.push_back(each.name);
    }
  if (names.empty())
    fail("'{}' is not a kind of GPU; use vulkan or cuda", options.api);
  fail("'{}' is not an architecture for {}; use {}", options.architecture, options.api,
       fmt::join(names, ", "));
}

} // namespace

cpu::Target attach(cpu::Target host, const Options &options) {
  const Architecture &architecture = findArchitecture(options);
  auto device = std::make_shared<Target>();
  device->api = options.api == "cuda" ? artifact::Api::Cuda : artifact::Api::Vulkan;
  device->architecture = architecture.name;
  device->subgroupSize = architecture.subgroupSize;
  device->sharedBytes = architecture.sharedKilobytes << 10;
  device->cores = architecture.cores;
  device->gflops = architecture.gflops;
  device->gbytesPerSecond = architecture.gbytesPerSecond;
  const auto *precision = llvm::find(kPrecisions, options.precision);
  if (precision == kPrecisions.end())
    fail("'{}' is not a precision; use {}", options.precision, fmt::join(kPrecisions, ", "));
  device->precision = static_cast<Precision>(precision - kPrecisions.begin());
  if (device->precision != Precision::F32 && !device->isCuda())
    fail("the precision {} needs tensor cores; use --target cuda", options.precision);
  host.device = device;
  // The host only computes sizes, so the artifact loads on any CPU of its kind.
  host.features.clear();
  return host;
}

void Target::loadDialects(mlir::MLIRContext &context) const {
  context.loadDialect<mlir::gpu::GPUDialect>();
  (isCuda() ? loadPtxDialects : loadSpirvDialects)(context);
}

Target::Code Target::compile(codegen::Kernel &kernel) const {
  if (isCuda())
    return {compileToPtx(*kernel.module, *this, cpu::Listing::Assembly)};
  return compileToSpirv(kernel, *this);
}

std::string Target::list(codegen::Kernel &kernel, cpu::Listing listing) const {
  if (isCuda())
    return compileToPtx(*kernel.module, *this, listing);
  compileToSpirv(kernel, *this);
  std::string text;
  llvm::raw_string_ostream(text) << *kernel.module << '\n';
  return text;
}

} // namespace opweave::gpu
