// Aliases overlap, and the pieces of a concat interleave, so live bytes are a union of addresses.
//
// 1. The ends of the footprints cut the workspace into stretches, each under one set of them.
// 2. Within a stretch the pattern repeats, so only one period and the remainder are counted.
#include "opweave/Report/LiveBytes.h"

#include <numeric>

namespace opweave::facts {
namespace {

using Footprints = std::vector<Footprint>;

int64_t countRuns(const Footprints &footprints, int64_t begin, int64_t end) {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (const Footprint &each : footprints)
    for (int64_t at = begin - (begin - each.offset) % each.pitch; at < end; at += each.pitch)
      runs.emplace_back(at, std::min(at + each.run, end));
  std::ranges::sort(runs);
  int64_t count = 0;
  for (auto [from, to] : runs) {
    count += std::max<int64_t>(to - std::max(from, begin), 0);
    begin = std::max(begin, to);
  }
  return count;
}

/// Each of `footprints` spans the whole stretch.
int64_t countStretch(const Footprints &footprints, int64_t begin, int64_t end) {
  if (std::ranges::any_of(footprints, &Footprint::isDense))
    return end - begin;
  int64_t period = 1;
  for (const Footprint &each : footprints)
    period = std::min(std::lcm(period, each.pitch), end - begin);
  int64_t whole = (end - begin) / period;
  return whole * countRuns(footprints, begin, begin + period) +
         countRuns(footprints, begin + whole * period, end);
}

int64_t countUnion(Footprints footprints) {
  std::vector<int64_t> cuts;
  for (const Footprint &each : footprints)
    cuts.insert(cuts.end(), {each.offset, each.offset + each.span});
  std::ranges::sort(cuts);
  std::ranges::sort(footprints, {}, &Footprint::offset);
  int64_t count = 0;
  Footprints open;
  auto next = footprints.begin();
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    for (; next != footprints.end() && next->offset == cuts[i]; ++next)
      open.push_back(*next);
    std::erase_if(open, [&](const Footprint &each) { return each.offset + each.span <= cuts[i]; });
    if (cuts[i] < cuts[i + 1])
      count += countStretch(open, cuts[i], cuts[i + 1]);
  }
  return count;
}

} // namespace

std::vector<int64_t> countLiveBytes(const std::vector<Tensor> &tensors, int64_t kernelCount) {
  std::vector<int64_t> counts;
  for (int64_t kernel = 0; kernel < kernelCount; ++kernel) {
    Footprints live;
    for (const Tensor &tensor : tensors)
      if (tensor.space == Space::Workspace && tensor.first <= kernel && kernel <= tensor.last)
        live.push_back(tensor.footprint);
    counts.push_back(countUnion(std::move(live)));
  }
  return counts;
}

} // namespace opweave::facts
