#pragma once

#include <cstddef>
#include <map>
#include <vector>

namespace opweave {

/// Gives each node of a graph one of its labels, for a low sum of the costs of labels and of pairs
/// of labels along edges. The sum is the lowest possible if the graph has no cycle.
class Labeling {
public:
  using Costs = std::vector<double>;

  /// Returns the node's number. Of equal labels, the first wins.
  size_t addNode(Costs costs);
  /// `costs[i][j]` is for label i of `from` and label j of `to`. All costs must be finite.
  void addEdge(size_t from, size_t to, std::vector<Costs> costs);
  /// Uses up the graph.
  std::vector<size_t> solve();

private:
  /// An edge as one of its nodes sees it.
  struct Link {
    std::vector<Costs> costs;
    /// What the other node last said that each of this node's labels would cost beyond it.
    Costs message;
  };
  struct Node {
    Costs costs;
    /// By the other node.
    std::map<size_t, Link> links;
  };
  struct Leaf {
    size_t node, parent;
    /// As the parent sees it, with the leaf's own costs added.
    Link link;
  };

  std::vector<Leaf> cutLeaves();
  void sendMessages(size_t node, bool toLater);
  std::vector<size_t> decide(double &total) const;

  std::vector<Node> nodes;
};

} // namespace opweave
