#include "Commands.h"
#include "opweave/runtime.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <span>

namespace opweave::cli {
namespace {

using Tree = nlohmann::ordered_json;

void printTable(const Tree &report) {
  constexpr const char *kRow = "{:<9} {:<10} {:<12} {:>7}  {}\n";
  fmt::print(kRow, "id", "kind", "architecture", "GiB", "name");
  for (const Tree &device : report["devices"]) {
    auto text = [&](const char *key) { return device[key].get<std::string>(); };
    fmt::print(kRow, text("id"), text("kind"), text("architecture"),
               fmt::format("{:.1f}", device["memory_bytes"].get<double>() / (1 << 30)),
               text("name"));
  }
  for (const auto &entry : report["unavailable"].items())
    fmt::print("\nNo {} device: {}.\n", entry.key(), entry.value().get<std::string>());
}

} // namespace

void listDevices(const Options &options) {
  Tree report{{"devices", Tree::array()}, {"unavailable", Tree::object()}};
  for (const char *target : {"cpu", "vulkan", "cuda"}) {
    const opweave_device *devices = nullptr;
    size_t count = 0;
    if (opweave_devices(target, &devices, &count) != OPWEAVE_OK)
      report["unavailable"][target] = opweave_last_error();
    for (const opweave_device &device : std::span(devices, count))
      report["devices"].push_back({{"id", device.id},
                                   {"target", target},
                                   {"name", device.name},
                                   {"kind", device.kind},
                                   {"architecture", device.architecture},
                                   {"memory_bytes", device.memory_bytes}});
  }
  if (options.json)
    fmt::print("{}\n", report.dump(2, ' ', false, Tree::error_handler_t::replace));
  else
    printTable(report);
}

} // namespace opweave::cli
