#include "Inputs.h"
#include "Loading.h"

#include <nlohmann/json.hpp>

#include <chrono>

namespace opweave::cli {
namespace {

using Tree = nlohmann::ordered_json;

constexpr size_t kMinRuns = 5, kMaxRuns = 100'000;
constexpr double kWarmUpShare = 0.1;

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

/// The time of each call, in milliseconds.
std::vector<double> timeCalls(double seconds, llvm::function_ref<void()> call) {
  std::vector<double> times;
  double total = 0;
  while (times.size() < kMinRuns || (total < seconds * 1e3 && times.size() < kMaxRuns)) {
    auto start = std::chrono::steady_clock::now();
    call();
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
    total += times.back();
  }
  return times;
}

Tree profileKernels(Session &session, double seconds, llvm::function_ref<void()> runOnce) {
  std::vector<opweave_kernel_profile> profile(opweave_model_kernel_count(session.model.get()));
  std::vector<std::vector<double>> samples(profile.size());
  opweave_context_profile(session.context.get(), profile.data());
  timeCalls(seconds, [&] {
    runOnce();
    for (auto [times, kernel] : llvm::zip(samples, profile))
      times.push_back(kernel.seconds);
  });
  opweave_context_profile(session.context.get(), nullptr);
  Tree kernels = Tree::array();
  for (auto [times, kernel] : llvm::zip(samples, profile)) {
    double nanoseconds = std::max(quantile(times, 0.5) * 1e9, 1.0);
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
  fmt::print("median {:.4g} ms, min {:.4g} ms, p90 {:.4g} ms ({} runs, {} threads)\n",
             report["median_ms"].get<double>(), report["min_ms"].get<double>(),
             report["p90_ms"].get<double>(), report["runs"].get<size_t>(),
             report["threads"].get<size_t>());
}

} // namespace

void bench(const Options &options) {
  Script script;
  Session session = openSession(options, script);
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
              {"threads", opweave_context_threads(session.context.get())}};
  if (options.profile)
    report["kernels"] = profileKernels(session, options.seconds / 2, runOnce);
  if (options.json)
    fmt::print("{}\n", report.dump(2, ' ', false, Tree::error_handler_t::replace));
  else
    printTimes(report);
}

} // namespace opweave::cli
