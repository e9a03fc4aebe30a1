#include "Driver.h"

#include "../Failure.h"

#include <dlfcn.h>

namespace opweave::runtime::cuda {
namespace {

std::string describe(const Driver &driver, Result result) {
  const char *name = nullptr, *text = nullptr;
  if (driver.errorName(result, &name) != kSuccess || driver.errorText(result, &text) != kSuccess)
    return "error " + std::to_string(result);
  return std::string(text) + " (" + name + ")";
}

} // namespace

Driver::Driver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Failure(OPWEAVE_NO_DEVICE, std::string("cannot open NVIDIA's driver (") + dlerror() +
                                         "); install it. No CUDA toolkit is needed");
#define OPWEAVE_FIND(name, symbol, ...)                                                            \
  (name) = reinterpret_cast<decltype(name)>(dlsym(library, #symbol));                              \
  if (!(name))                                                                                     \
    throw Failure(OPWEAVE_NO_DEVICE, "NVIDIA's driver lacks " #symbol "; install a newer one");
  OPWEAVE_CUDA_FUNCTIONS(OPWEAVE_FIND)
#undef OPWEAVE_FIND
  if (Result result = init(0); result != kSuccess)
    throw Failure(
        OPWEAVE_NO_DEVICE,
        "NVIDIA's driver cannot start: " + describe(*this, result) +
            "; check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES allows it");
}

const Driver &cu() {
  static const Driver driver;
  return driver;
}

void check(Result result, const char *action, const char *details) {
  if (result == kSuccess)
    return;
  const char *remedy = result == kOutOfMemory             ? "; free some"
                       : result == kUnsupportedPtxVersion ? "; install a newer driver"
                                                          : "";
  throw Failure(result == kOutOfMemory ? OPWEAVE_OUT_OF_MEMORY : OPWEAVE_DEVICE_FAILED,
                std::string("CUDA cannot ") + action + ": " + describe(cu(), result) + remedy +
                    (*details ? "\n" : "") + details);
}

} // namespace opweave::runtime::cuda
