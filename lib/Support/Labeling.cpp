// Sequential tree-reweighted message passing: sweeps back and forth, and keeps the best labels.
#include "opweave/Support/Labeling.h"

#include <algorithm>
#include <limits>

namespace opweave {
namespace {

constexpr int kSweeps = 24;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

} // namespace

size_t Labeling::addNode(Costs costs) {
  nodes.push_back({std::move(costs)});
  return nodes.size() - 1;
}

void Labeling::addEdge(size_t from, size_t to, std::vector<Costs> costs) {
  Node &first = nodes[from], &second = nodes[to];
  auto link = std::ranges::find(first.links, to, &Link::other);
  if (link == first.links.end()) {
    Costs firstZeros(first.costs.size()), secondZeros(second.costs.size());
    second.links.push_back(
        {from, first.links.size(), {secondZeros.size(), firstZeros}, secondZeros});
    link = first.links.insert(
        link, {to, second.links.size() - 1, {firstZeros.size(), secondZeros}, firstZeros});
  }
  for (size_t i = 0; i < costs.size(); ++i)
    for (size_t j = 0; j < costs[i].size(); ++j)
      second.links[link->twin].costs[j][i] = link->costs[i][j] += costs[i][j];
}

void Labeling::sendMessages(size_t node, bool toLater) {
  Costs belief = nodes[node].costs;
  double later = 0, earlier = 0;
  for (const Link &link : nodes[node].links) {
    ++(link.other > node ? later : earlier);
    std::ranges::transform(belief, link.message, belief.begin(), std::plus());
  }
  for (const Link &link : nodes[node].links) {
    if ((link.other > node) != toLater)
      continue;
    Costs &message = nodes[link.other].links[link.twin].message;
    std::ranges::fill(message, kInfinity);
    for (size_t i = 0; i < belief.size(); ++i)
      for (size_t j = 0; j < message.size(); ++j)
        message[j] = std::min(message[j], belief[i] / std::max(later, earlier) - link.message[i] +
                                              link.costs[i][j]);
    for (double lowest = std::ranges::min(message); double &cost : message)
      cost -= lowest;
  }
}

std::vector<size_t> Labeling::decide(double &total) const {
  std::vector<size_t> labels;
  total = 0;
  for (const Node &node : nodes) {
    Costs known = node.costs, expected = node.costs;
    for (const Link &link : node.links)
      for (size_t i = 0; i < known.size(); ++i) {
        bool isDecided = link.other < labels.size();
        double cost = isDecided ? link.costs[i][labels[link.other]] : link.message[i];
        expected[i] += cost;
        known[i] += isDecided ? cost : 0;
      }
    labels.push_back(std::ranges::min_element(expected) - expected.begin());
    total += known[labels.back()];
  }
  return labels;
}

std::vector<size_t> Labeling::solve() {
  std::vector<size_t> best;
  double lowest = kInfinity, total = 0;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t node = 0; node < nodes.size(); ++node)
      sendMessages(node, true);
    for (size_t node = nodes.size(); node-- > 0;)
      sendMessages(node, false);
    if (std::vector<size_t> labels = decide(total); total < lowest) {
      lowest = total;
      best = std::move(labels);
    }
  }
  return best;
}

} // namespace opweave
