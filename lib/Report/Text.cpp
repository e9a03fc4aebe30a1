// The facts as text for a terminal.
#include "opweave/Report/Facts.h"

#include <fmt/format.h>

#include <array>
#include <map>

namespace opweave::facts {
namespace {

std::string formatBytes(int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit)
    value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 2, kUnits[unit]);
}

std::string listSizes(const Sizes &sizes) {
  std::vector<std::string> all;
  for (const auto &[name, value] : sizes.values)
    all.push_back(fmt::format("{} = {} ({})", name, value,
                              std::ranges::count(sizes.defaults, name) ? "default" : "given"));
  return all.empty() ? "" : fmt::format("Sizes: {}\n", fmt::join(all, ", "));
}

std::string listPorts(const char *title, const std::vector<Port> &ports) {
  std::string text = fmt::format("{}:\n", title);
  for (const Port &port : ports)
    text += fmt::format("  {}  {}[{}]\n", port.name, port.type, fmt::join(port.sizeNames, ", "));
  return text;
}

std::string listTensors(const Graph &graph, const std::vector<size_t> &positions) {
  std::vector<std::string> all;
  for (size_t position : positions) {
    const Tensor &tensor = graph.tensors[position];
    all.push_back(fmt::format("{}{}[{}]{}{}", tensor.space == Space::Weights ? "weights " : "",
                              tensor.type, fmt::join(tensor.shape, ", "),
                              tensor.layout.empty() ? "" : " ", tensor.layout));
  }
  return all.empty() ? "nothing" : fmt::format("{}", fmt::join(all, ", "));
}

std::string describeGroup(const Graph &graph, const Group &group) {
  std::string text =
      fmt::format("       reads   {}\n       writes  {}\n", listTensors(graph, group.operands),
                  listTensors(graph, group.results));
  if (group.onlyMovesData)
    text += "       only moves data\n";
  if (!group.boundary.empty())
    text += fmt::format("       stops   {}\n", group.boundary);
  return text;
}

std::string listKernels(const Model &model) {
  std::string text = fmt::format("{:>5}  {:<24} {:>10} {:>11} {:>8}  {}\n", "#", "schedule",
                                 "MFLOP", "bytes", "est. ms", "nodes");
  for (size_t i = 0; i < model.kernels.size(); ++i) {
    const Kernel &kernel = model.kernels[i];
    text += fmt::format("{:>5}  {:<24} {:>10.3f} {:>11} {:>8.4f}  {}\n", i, kernel.schedule,
                        static_cast<double>(kernel.flops) / 1e6, formatBytes(kernel.bytes),
                        model.roofline.milliseconds(kernel.flops, kernel.bytes), kernel.nodes);
    if (model.graph)
      text += describeGroup(*model.graph, model.graph->kernels[i]);
  }
  return text;
}

std::string describeMachine(const Model &model) {
  if (std::string_view target = model.roofline.target; target != "cpu")
    return fmt::format("a typical {} GPU", target);
  return fmt::format("one {} core at {:g} GHz", model.cpu, model.roofline.gigahertz);
}

/// Empty if all are in float32. Otherwise it names the kernels that stayed so.
std::string listProducts(const Graph &graph) {
  std::map<std::string, std::vector<size_t>> kernels;
  for (size_t i = 0; i < graph.kernels.size(); ++i)
    for (const std::string &type : graph.kernels[i].products)
      kernels[type].push_back(i);
  std::vector<size_t> floats = kernels["float32"];
  kernels.erase("float32");
  if (kernels.empty())
    return "";
  std::string text = "Products:   ";
  for (const auto &[type, some] : kernels)
    text += fmt::format("{} in {}, ", some.size(), type);
  text += fmt::format("and {} stayed in float32", floats.size());
  floats.erase(std::ranges::unique(floats).begin(), floats.end());
  return text + (floats.empty() ? "\n" : fmt::format(": #{}\n", fmt::join(floats, ", #")));
}

std::string summarize(const Model &model) {
  std::string moving, peak;
  if (model.graph) {
    moving = fmt::format(", of which {} only move data",
                         std::ranges::count(model.graph->kernels, true, &Group::onlyMovesData));
    peak = fmt::format(", for a peak of {} in live tensors", formatBytes(model.peakLiveBytes()));
  }
  return fmt::format("Kernels:    {}{}\n{}"
                     "Work:       {:.4g} GFLOP, and {} read and written\n"
                     "Weights:    {}\n"
                     "Workspace:  {}{}\n"
                     "Estimate:   {:.3g} ms on {} ({:g} GFLOP/s, {:g} GB/s)\n",
                     model.kernels.size(), moving, model.graph ? listProducts(*model.graph) : "",
                     static_cast<double>(model.flops()) / 1e9, formatBytes(model.bytes()),
                     formatBytes(model.weightBytes), formatBytes(model.workspaceBytes), peak,
                     model.estimatedMilliseconds(), describeMachine(model), model.roofline.gflops,
                     model.roofline.gbytesPerSecond);
}

} // namespace

std::string toText(const Model &model) {
  std::string natives =
      model.nativeOperators.empty()
          ? ""
          : fmt::format("Native operators: {}\n", fmt::join(model.nativeOperators, ", "));
  return fmt::format("{}{}{}{}\n{}\n{}", listPorts("Inputs", model.inputs),
                     listPorts("Outputs", model.outputs), natives, listSizes(model.sizes),
                     listKernels(model), summarize(model));
}

} // namespace opweave::facts
