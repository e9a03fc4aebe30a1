#pragma once

#include <string>
#include <vector>

namespace opweave::cli {

/// The command line, as typed. Each command reads its part.
struct Options {
  std::string model;

  std::string target = "cpu", cpu, triple, gpuArchitecture, precision = "f32", forcedLayout;
  std::vector<std::string> shapes, dims, definitions, plugins, gradients, layouts, disabled;
  bool strictMath = false;
  std::string output, emit, header, objectName, reduced;

  std::string inputArchive, outputArchive, outputFolder = ".";
  std::vector<std::string> inputFiles;
  std::string device;
  size_t threads = 0;
  bool interpret = false, profile = false, json = false, kernels = false, usesCache = true;
  double seconds = 2;

  std::string dialect, annotations, op;
};

/// Each throws on failure.
void compile(const Options &options);
void run(const Options &options);
void bench(const Options &options);
void verify(const Options &options);
void inspect(const Options &options);
void report(const Options &options);
void check(const Options &options);
void listDevices(const Options &options);
void importOperators(const Options &options);
void listOperators(const Options &options);
void showOperator(const Options &options);

} // namespace opweave::cli
