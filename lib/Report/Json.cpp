// The facts as JSON. docs/report.md lists the keys, and the page reads them too.
#include "opweave/Report/Facts.h"

#include <nlohmann/json.hpp>

namespace opweave::facts {
namespace {

using Tree = nlohmann::ordered_json;

constexpr std::array kSpaceNames{"input", "output", "weights", "workspace"};

Tree describeTensor(const Graph &graph, size_t position) {
  const Tensor &tensor = graph.tensors[position];
  Tree tree{{"tensor", position},
            {"type", tensor.type},
            {"shape", tensor.shape},
            {"layout", tensor.layout},
            {"bytes", tensor.footprint.bytes()},
            {"space", kSpaceNames[static_cast<size_t>(tensor.space)]}};
  if (tensor.space == Space::Workspace)
    tree.update({{"offset", tensor.footprint.offset},
                 {"span", tensor.footprint.span},
                 {"first_kernel", tensor.first},
                 {"last_kernel", tensor.last}});
  return tree;
}

Tree describeGroup(const Graph &graph, const Group &group) {
  auto describeAll = [&](const std::vector<size_t> &positions) {
    Tree all = Tree::array();
    for (size_t position : positions)
      all.push_back(describeTensor(graph, position));
    return all;
  };
  return {{"node_list", group.nodes},
          {"ops", group.ops},
          {"products", group.products},
          {"only_moves_data", group.onlyMovesData},
          {"boundary", group.boundary.empty() ? Tree() : Tree(group.boundary)},
          {"operands", describeAll(group.operands)},
          {"results", describeAll(group.results)}};
}

Tree describePorts(const Model &model, const std::vector<Port> &ports,
                   std::vector<size_t> Graph::*tensors) {
  Tree all = Tree::array();
  for (const Port &port : ports) {
    Tree tree{{"name", port.name},
              {"type", port.type},
              {"shape", port.shape},
              {"size_names", port.sizeNames}};
    if (model.graph)
      tree.update(describeTensor(*model.graph, ((*model.graph).*tensors)[all.size()]));
    all.push_back(tree);
  }
  return all;
}

Tree describeKernel(const Model &model, size_t position) {
  const Kernel &kernel = model.kernels[position];
  Tree tree{{"symbol", kernel.symbol},
            {"schedule", kernel.schedule},
            {"nodes", kernel.nodes},
            {"flops", kernel.flops},
            {"bytes", kernel.bytes},
            {"estimated_ms", model.roofline.milliseconds(kernel.flops, kernel.bytes)}};
  if (kernel.measuredMilliseconds)
    tree["median_ms"] = *kernel.measuredMilliseconds;
  if (model.graph) {
    tree["live_bytes"] = model.graph->liveBytes[position];
    tree.update(describeGroup(*model.graph, model.graph->kernels[position]));
  }
  return tree;
}

} // namespace

std::string toJson(const Model &model, int indent) {
  Tree tree{{"model", model.name},
            {"target", model.roofline.target},
            {"cpu", model.cpu},
            {"sizes", model.sizes.values},
            {"default_sizes", model.sizes.defaults},
            {"inputs", describePorts(model, model.inputs, &Graph::inputs)},
            {"outputs", describePorts(model, model.outputs, &Graph::outputs)},
            {"native_operators", model.nativeOperators},
            {"flops", model.flops()},
            {"bytes", model.bytes()},
            {"estimated_ms", model.estimatedMilliseconds()},
            {"roofline",
             {{"threads", model.roofline.threads},
              {"gigahertz", model.roofline.gigahertz},
              {"gflops", model.roofline.gflops},
              {"gbytes_per_second", model.roofline.gbytesPerSecond}}},
            {"weight_bytes", model.weightBytes},
            {"workspace_bytes", model.workspaceBytes}};
  if (model.graph)
    tree["peak_live_bytes"] = model.peakLiveBytes();
  tree["kernels"] = Tree::array();
  for (size_t position = 0; position < model.kernels.size(); ++position)
    tree["kernels"].push_back(describeKernel(model, position));
  if (model.graph) {
    tree["aliases"] = Tree::array();
    for (const Group &alias : model.graph->aliases)
      tree["aliases"].push_back(describeGroup(*model.graph, alias));
    tree["removed_nodes"] = model.graph->removedNodes;
  }
  return tree.dump(indent, ' ', /*ensure_ascii=*/true, Tree::error_handler_t::replace);
}

} // namespace opweave::facts
