#include "opweave/Report/Facts.h"

#include <numeric>

namespace opweave::facts {
namespace {

template <typename T, typename Part>
T total(const std::vector<Kernel> &kernels, Part &&part) {
  return std::transform_reduce(kernels.begin(), kernels.end(), T{}, std::plus(), part);
}

} // namespace

int64_t Model::flops() const { return total<int64_t>(kernels, std::mem_fn(&Kernel::flops)); }
int64_t Model::bytes() const { return total<int64_t>(kernels, std::mem_fn(&Kernel::bytes)); }

double Model::estimatedMilliseconds() const {
  return total<double>(kernels, [&](const Kernel &kernel) {
    return roofline.milliseconds(kernel.flops, kernel.bytes);
  });
}

int64_t Model::peakLiveBytes() const {
  return graph->liveBytes.empty() ? 0 : std::ranges::max(graph->liveBytes);
}

} // namespace opweave::facts
