#include "opweave/Codegen/Launches.h"

#include "Program.h"

namespace opweave::cpu {

Launches describeLaunches(mlir::func::FuncOp graph, const Target &target) {
  Program program(graph, target);
  Launches described{{}, Weights(program).bytes};
  for (auto [fusion, position] : program.launches) {
    const Kernel &kernel = program.kernels[position];
    described.launches.push_back(
        {fusion, kernel.symbol, kernel.schedule, flopsOf(fusion), bytesOf(fusion)});
  }
  return described;
}

} // namespace opweave::cpu
