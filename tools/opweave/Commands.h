#pragma once

#include <string>
#include <vector>

namespace opweave::cli {

/// The command line, as typed. Each command reads its part.
struct Options {
  std::string model;

  std::string target = "cpu", cpu = "native";
  std::vector<std::string> shapes, dims;
  std::string output, emit;

  std::string inputArchive, outputArchive;
  std::vector<std::string> inputFiles;
  size_t threads = 0;
  bool interpret = false, profile = false, json = false;
  double seconds = 2;
};

/// Each throws on failure.
void compile(const Options &options);
void run(const Options &options);
void bench(const Options &options);
void verify(const Options &options);
void check(const Options &options);

} // namespace opweave::cli
