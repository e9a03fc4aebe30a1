#include "Inputs.h"
#include "Loading.h"
#include "Timing.h"

#include <nlohmann/json.hpp>

namespace opweave::cli {
namespace {

using Tree = nlohmann::ordered_json;

Tree describeKernels(const std::vector<opweave_kernel_profile> &profile) {
  Tree kernels = Tree::array();
  for (const opweave_kernel_profile &kernel : profile) {
    double nanoseconds = kernel.seconds * 1e9;
    kernels.push_back({{"kernel", kernel.name},
                       {"nodes", kernel.source_nodes},
                       {"median_ms", nanoseconds / 1e6},
                       {"gflops", static_cast<double>(kernel.flops) / nanoseconds},
                       {"gbytes_per_second", static_cast<double>(kernel.bytes) / nanoseconds}});
  }
  return kernels;
}

void printTimes(const Tree &report) {
  if (report.contains("kernels")) {
    fmt::print("{:>9} {:>8} {:>7}  {:<30} {}\n", "ms", "GFLOP/s", "GB/s", "kernel", "nodes");
    for (const Tree &kernel : report["kernels"])
      fmt::print("{:9.4f} {:8.1f} {:7.1f}  {:<30} {}\n", kernel["median_ms"].get<double>(),
                 kernel["gflops"].get<double>(), kernel["gbytes_per_second"].get<double>(),
                 kernel["kernel"].get<std::string>(), kernel["nodes"].get<std::string>());
  }
  fmt::print("median {:.4g} ms, min {:.4g} ms, p90 {:.4g} ms ({} runs, {})\n",
             report["median_ms"].get<double>(), report["min_ms"].get<double>(),
             report["p90_ms"].get<double>(), report["runs"].get<size_t>(),
             report["device"] == "cpu" ? fmt::format("{} threads", report["threads"].get<size_t>())
                                       : "on " + report["device"].get<std::string>());
}

} // namespace

void bench(const Options &options) {
  Script script;
  Session session = openSession(options, script, options.usesCache);
  std::vector<HostTensor> inputs =
      readOrMakeInputs(options, inputPortsOf(session.model.get()), script);
  std::vector<opweave_tensor> views = Session::viewsOf(inputs);
  auto runOnce = [&] { session.run(views); };
  timeCalls(options.seconds * kWarmUpShare, runOnce);
  std::vector<double> times = timeCalls(options.seconds, runOnce);
  Tree report{{"median_ms", quantile(times, 0.5)},
              {"min_ms", quantile(times, 0)},
              {"p90_ms", quantile(times, 0.9)},
              {"runs", times.size()},
              {"threads", opweave_context_threads(session.context.get())},
              {"device", opweave_context_device(session.context.get())->id}};
  if (options.profile)
    report["kernels"] = describeKernels(profileKernels(session, options.seconds / 2, runOnce));
  if (options.json)
    fmt::print("{}\n", report.dump(2, ' ', false, Tree::error_handler_t::replace));
  else
    printTimes(report);
}

} // namespace opweave::cli
