#include "Draws.h"

#include "Failure.h"
#include "opweave/Runtime/RandomSymbols.h"

#include <unistd.h>

#include <algorithm>

namespace opweave::runtime {
namespace {

ptrdiff_t positionOf(const artifact::Descriptor &descriptor, std::string_view symbol) {
  std::span symbols = descriptor.symbols.entries();
  auto found = std::find(symbols.begin(), symbols.end(), symbol);
  return found == symbols.end() ? -1 : found - symbols.begin();
}

} // namespace

Draws::Draws(const artifact::Descriptor &descriptor)
    : runPosition(positionOf(descriptor, artifact::kRunSymbol)),
      seedPosition(positionOf(descriptor, artifact::kSeedSymbol)) {
  if (seedPosition >= 0 && getentropy(&seed, sizeof seed) != 0)
    throw Failure(OPWEAVE_NO_DEVICE, "the system gives no entropy for the model's random "
                                     "operators; give each of them a seed");
}

void Draws::bindNextRun(std::span<int64_t> sizes) {
  if (runPosition >= 0)
    sizes[runPosition] = runs++;
  if (seedPosition >= 0)
    sizes[seedPosition] = seed;
}

} // namespace opweave::runtime
