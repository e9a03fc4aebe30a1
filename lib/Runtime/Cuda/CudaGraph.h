#pragma once

#include "../Device.h"
#include "Driver.h"

namespace opweave::runtime::cuda {

struct LoadedKernel final : Kernel {
  LoadedKernel(Context context, unsigned threads) : context(context), threads(threads) {}
  ~LoadedKernel() override {
    if (Current current(context); module)
      cu().unloadModule(module);
  }

  Context context;
  unsigned threads;
  Module module = nullptr;
  Function function = nullptr;
};

/// Captures steps from a stream of its own, and replays them as a graph.
std::unique_ptr<Commands> beginGraph(Context context, size_t marks);

} // namespace opweave::runtime::cuda
