// `Labeling` against trying every combination of labels.
#include "opweave/Support/Labeling.h"

#include "Random.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace opweave::test {
namespace {

using Costs = Labeling::Costs;
using Labels = std::vector<size_t>;

struct Problem {
  struct Edge {
    size_t from, to;
    std::vector<Costs> costs;
  };

  /// A forest whose nodes are numbered in no order. Costs are small integers, so many sums tie.
  explicit Problem(uint64_t seed) : random(seed) {
    std::vector<int64_t> order = random.permutation(random.between(2, 8));
    for (size_t i = 0; i < order.size(); ++i)
      nodes.push_back(randomCosts(random.between(1, 3)));
    for (int64_t i = 1; i < std::ssize(order); ++i)
      if (!random.oneIn(8))
        connect(order[i], order[random.between(0, i - 1)]);
  }

  Costs randomCosts(size_t count) {
    Costs costs(count);
    std::ranges::generate(costs, [&] { return static_cast<double>(random.between(0, 9)); });
    return costs;
  }

  void connect(size_t from, size_t to) {
    edges.push_back({from, to});
    for (size_t i = 0; i < nodes[from].size(); ++i)
      edges.back().costs.push_back(randomCosts(nodes[to].size()));
  }

  double costOf(const Labels &labels) const {
    double total = 0;
    for (size_t i = 0; i < nodes.size(); ++i)
      total += nodes[i].at(labels.at(i));
    for (const Edge &edge : edges)
      total += edge.costs[labels[edge.from]][labels[edge.to]];
    return total;
  }

  /// Of all labels that start with `labels`.
  double lowestCost(Labels labels = {}) const {
    if (labels.size() == nodes.size())
      return costOf(labels);
    Costs totals;
    for (labels.push_back(0); labels.back() < nodes[labels.size() - 1].size(); ++labels.back())
      totals.push_back(lowestCost(labels));
    return std::ranges::min(totals);
  }

  double solvedCost() const {
    Labeling labeling;
    for (const Costs &costs : nodes)
      labeling.addNode(costs);
    for (const Edge &edge : edges)
      labeling.addEdge(edge.from, edge.to, edge.costs);
    return costOf(labeling.solve());
  }

  Random random;
  std::vector<Costs> nodes;
  std::vector<Edge> edges;
};

constexpr uint64_t kCount = 2000;

TEST(Labeling, IsExactOnForests) {
  for (uint64_t seed = firstSeed(); seed < firstSeed() + kCount; ++seed) {
    Problem problem(seed);
    ASSERT_EQ(problem.solvedCost(), problem.lowestCost()) << "OPWEAVE_SEED=" << seed;
  }
}

TEST(Labeling, AddsUpEdgesBetweenTheSameNodes) {
  for (uint64_t seed = firstSeed(); seed < firstSeed() + kCount; ++seed) {
    Problem problem(seed);
    for (const Problem::Edge &edge : std::vector(problem.edges))
      problem.connect(edge.to, edge.from);
    ASSERT_EQ(problem.solvedCost(), problem.lowestCost()) << "OPWEAVE_SEED=" << seed;
  }
}

TEST(Labeling, IsNearlyAlwaysExactWithCycles) {
  uint64_t exact = 0;
  for (uint64_t seed = firstSeed(); seed < firstSeed() + kCount; ++seed) {
    Problem problem(seed);
    for (int i = 0; i < 4; ++i) {
      std::vector<int64_t> order = problem.random.permutation(std::ssize(problem.nodes));
      problem.connect(order[0], order[1]);
    }
    exact += problem.solvedCost() == problem.lowestCost();
  }
  EXPECT_GE(exact, kCount * 95 / 100);
}

TEST(Labeling, CarriesAChoiceAlongALongChain) {
  constexpr size_t kLength = 5000;
  Labeling labeling;
  for (size_t i = 0; i < kLength; ++i)
    labeling.addNode({i + 1 == kLength ? 100.0 : 0, 1e-3});
  for (size_t i = 1; i < kLength; ++i)
    labeling.addEdge(i - 1, i, {{0, 50}, {50, 0}});
  EXPECT_EQ(labeling.solve(), Labels(kLength, 1));
}

TEST(Labeling, TakesTheFirstOfEqualLabels) {
  Labeling labeling;
  labeling.addNode({2, 1, 1});
  labeling.addNode({0, 0});
  labeling.addEdge(0, 1, {{0, 0}, {0, 0}, {0, 0}});
  EXPECT_EQ(labeling.solve(), (Labels{1, 0}));
  EXPECT_TRUE(Labeling().solve().empty());
}

} // namespace
} // namespace opweave::test
