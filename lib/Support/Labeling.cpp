// 1. Leaves are cut off one by one, and their costs go to their parents. That is exact.
// 2. On the cycles that remain, sequential tree-reweighted message passing sweeps back and forth,
//    and keeps the best labels.
// 3. Each leaf takes the label that suits its parent's.
#include "opweave/Support/Labeling.h"

#include <algorithm>
#include <limits>

namespace opweave {
namespace {

constexpr int kSweeps = 24;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

size_t cheapest(const Labeling::Costs &costs) {
  return std::ranges::min_element(costs) - costs.begin();
}

} // namespace

size_t Labeling::addNode(Costs costs) {
  nodes.push_back({std::move(costs)});
  return nodes.size() - 1;
}

void Labeling::addEdge(size_t from, size_t to, std::vector<Costs> costs) {
  Costs fromZeros(nodes[from].costs.size()), toZeros(nodes[to].costs.size());
  Link &link =
      nodes[from].links.insert({to, {{fromZeros.size(), toZeros}, fromZeros}}).first->second;
  Link &twin = nodes[to].links.insert({from, {{toZeros.size(), fromZeros}, toZeros}}).first->second;
  for (size_t i = 0; i < costs.size(); ++i)
    for (size_t j = 0; j < costs[i].size(); ++j)
      twin.costs[j][i] = link.costs[i][j] += costs[i][j];
}

std::vector<Labeling::Leaf> Labeling::cutLeaves() {
  std::vector<Leaf> leaves;
  for (size_t first = 0; first < nodes.size(); ++first)
    for (size_t node = first; nodes[node].links.size() == 1; node = leaves.back().parent) {
      size_t parent = nodes[node].links.begin()->first;
      nodes[node].links.clear();
      leaves.push_back({node, parent, std::move(nodes[parent].links.extract(node).mapped())});
      for (size_t i = 0; i < nodes[parent].costs.size(); ++i) {
        Costs &costs = leaves.back().link.costs[i];
        std::ranges::transform(costs, nodes[node].costs, costs.begin(), std::plus());
        nodes[parent].costs[i] += std::ranges::min(costs);
      }
    }
  return leaves;
}

void Labeling::sendMessages(size_t node, bool toLater) {
  Costs belief = nodes[node].costs;
  double later = 0, earlier = 0;
  for (const auto &[other, link] : nodes[node].links) {
    ++(other > node ? later : earlier);
    std::ranges::transform(belief, link.message, belief.begin(), std::plus());
  }
  for (const auto &[other, link] : nodes[node].links) {
    if ((other > node) != toLater)
      continue;
    Costs &message = nodes[other].links.at(node).message;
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
    for (const auto &[other, link] : node.links)
      for (size_t i = 0; i < known.size(); ++i) {
        bool isDecided = other < labels.size();
        double cost = isDecided ? link.costs[i][labels[other]] : link.message[i];
        expected[i] += cost;
        known[i] += isDecided ? cost : 0;
      }
    labels.push_back(cheapest(expected));
    total += known[labels.back()];
  }
  return labels;
}

std::vector<size_t> Labeling::solve() {
  std::vector<Leaf> leaves = cutLeaves();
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
  for (auto leaf = leaves.rbegin(); leaf != leaves.rend(); ++leaf)
    best[leaf->node] = cheapest(leaf->link.costs[best[leaf->parent]]);
  return best;
}

} // namespace opweave
