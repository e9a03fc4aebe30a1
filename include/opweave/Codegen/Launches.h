#pragma once

#include "opweave/Codegen/CPU.h"

namespace opweave::cpu {

/// What an artifact would say about itself.
struct Launches {
  struct Launch {
    weave::FusionOp fusion;
    std::string symbol, schedule;
    Dim flops, bytes;
  };

  std::vector<Launch> launches;
  int64_t weightBytes = 0;
};

/// Takes a graph whose memory is planned. It schedules the kernels, but makes no machine code.
Launches describeLaunches(mlir::func::FuncOp graph, const Target &target);

} // namespace opweave::cpu
