#pragma once

#include "opweave/plugin.h"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace opweave {

/// How to compile. Each member is the option of `opweave compile` that docs/cli.md describes.
struct Options {
  std::string target = "cpu";
  /// One name, or several with commas between them. Empty for this machine's CPU, or with a
  /// `triple` for any CPU of that architecture.
  std::string cpu;
  /// Such as "aarch64-linux-gnu".
  std::string triple;
  std::string gpuArchitecture, precision = "f32";

  /// By the name of an input, and of an open size.
  std::map<std::string, std::vector<int64_t>> shapes;
  std::map<std::string, int64_t> dims;

  std::vector<std::string> definitions, gradients, layouts, disabled;
  std::string forcedLayout;
  bool strictMath = false;
  /// Native operators, such as those from `opweave_plugin_load`.
  std::vector<opweave_operator> operators;
};

} // namespace opweave
