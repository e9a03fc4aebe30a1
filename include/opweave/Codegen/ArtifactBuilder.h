#pragma once

#include "opweave/Codegen/CPU.h"

namespace opweave::cpu {

/// Gathers one model's code for one or more CPUs of an architecture, and links it.
class ArtifactBuilder {
public:
  /// With a `symbol`, the artifact is an object for static linking, which defines just that.
  ArtifactBuilder(size_t variantCount, std::string symbol);
  ~ArtifactBuilder();

  /// Takes a graph whose memory is planned, and frees its weights. The best variant comes first.
  void add(mlir::func::FuncOp graph, const Target &target, const Progress &progress);
  void finish(const std::string &path);

private:
  struct Parts;
  std::unique_ptr<Parts> parts;
};

} // namespace opweave::cpu
