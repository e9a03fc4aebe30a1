#include "Reports.h"

#include "Loading.h"
#include "opweave/Support/Files.h"
#include "opweave/Support/NumPy.h"

#include <cmath>
#include <filesystem>
#include <numeric>

namespace opweave::cli {
namespace {

constexpr size_t kShownElements = 6;

std::string format(double value, ElementType) { return fmt::format("{:.6g}", value); }

std::string format(int64_t value, ElementType type) {
  return type.isSigned() ? std::to_string(value) : std::to_string(static_cast<uint64_t>(value));
}

template <typename T>
std::string summarize(const HostTensor &tensor) {
  std::vector<T> values = tensor.values<T>();
  auto show = [&](T value) { return format(value, tensor.type()); };
  std::string text = "[";
  for (size_t i = 0; i < std::min(values.size(), kShownElements); ++i)
    text.append(i > 0 ? ", " : "").append(show(values[i]));
  if (values.size() <= kShownElements)
    return text + "]";
  text += ", ...]";
  if (size_t nans = std::erase_if(values, [](T value) { return std::isnan(value); }))
    text += fmt::format("  {} NaN", nans);
  if (values.empty())
    return text;
  auto [low, high] = std::ranges::minmax(values);
  double total = std::accumulate(values.begin(), values.end(), 0.0);
  return text + fmt::format("  min {}  max {}  mean {:.6g}", show(low), show(high),
                            total / static_cast<double>(values.size()));
}

template <typename T>
void print(const Report &report, const HostTensor &tensor) {
  std::string text = fmt::format("Resource '{}':", report.resource);
  for (auto [i, value] : llvm::enumerate(tensor.values<T>())) {
    uint64_t bits = 0;
    std::memcpy(&bits, tensor.data() + i * tensor.type().bytes, tensor.type().bytes);
    text += report.isVerbose ? fmt::format("\n{}: {} (0x{:0{}x})", i, format(value, tensor.type()),
                                           bits, 2 * tensor.type().bytes)
                             : (i > 0 ? ", " : " ") + format(value, tensor.type());
  }
  fmt::print("{}\n", text);
}

/// Refuses a path that a link leads out of the folder.
std::string targetOf(const Options &options, const Report &report) {
  namespace fs = std::filesystem;
  fs::path folder = fs::weakly_canonical(fs::absolute(options.outputFolder));
  fs::path target = fs::weakly_canonical(pathInside(folder, report.path));
  checkNotTheModel(options.model, target);
  return pathInside(folder, target.lexically_relative(folder));
}

void write(const Report &report, const HostTensor &tensor, const std::string &path) {
  std::string bytes(tensor.data(), tensor.byteCount());
  bytes.resize(report.sizeInBytes);
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  if (!llvm::StringRef(path).ends_with_insensitive(".npy"))
    return writeFile(path, bytes);
  std::vector<int64_t> whole{report.sizeInBytes / tensor.type().bytes};
  writeNpy(path, {tensor.type(), report.dimensions.value_or(whole), bytes.data(), nullptr});
}

} // namespace

void printSummaries(std::span<const NamedTensor> outputs) {
  for (const auto &[name, tensor] : outputs)
    fmt::print("{}  {}  {}\n", name, tensor.describe(),
               tensor.type().isFloat() || tensor.type().isEncoded() ? summarize<double>(tensor)
                                                                    : summarize<int64_t>(tensor));
}

void carryOut(const Options &options, const Script &script, std::span<const NamedTensor> outputs) {
  // All paths are checked before any file is written.
  std::vector<std::string> paths;
  for (const Report &report : script.reports)
    paths.push_back(report.path.empty() ? "" : targetOf(options, report));
  for (auto [report, path] : llvm::zip(script.reports, paths)) {
    const HostTensor &tensor = outputs[report.output].tensor;
    if (!path.empty())
      write(report, tensor, path);
    else
      (tensor.type().isFloat() ? print<double> : print<int64_t>)(report, tensor);
  }
}

} // namespace opweave::cli
