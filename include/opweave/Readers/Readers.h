#pragma once

#include "opweave/Readers/InputShapes.h"
#include "opweave/Support/HostTensor.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace opweave {

struct ReadOptions {
  FixedSizes sizes;
  /// Makes each resource of a DxDispatch model an output, even those that only link two dispatches.
  bool keepsAllResources = false;
};

/// A DxDispatch command that shows a resource.
struct Report {
  std::string resource;
  /// The output that holds the resource as it is at that command.
  size_t output = 0;
  /// Relative to the output folder. Empty for a print.
  std::string path;
  std::optional<std::vector<int64_t>> dimensions;
  int64_t sizeInBytes = 0;
  bool isVerbose = false;
};

/// What a model file holds besides its graph.
struct Script {
  /// The values of inputs that the caller does not give.
  std::map<std::string, HostTensor> defaults;
  std::vector<Report> reports;
  /// The outputs that are there only for reports.
  std::vector<std::string> snapshots;
};

/// Reads an ONNX or TFLite file, a JSON graph or a DxDispatch model into front dialects. A node
/// that cannot be read may become `weave.unsupported`; any other fault throws.
mlir::OwningOpRef<mlir::ModuleOp> readModel(mlir::MLIRContext &context, const std::string &path,
                                            const ReadOptions &options, Script &script);

} // namespace opweave
