#pragma once

#include "opweave/Compiler/Pipeline.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Readers/Readers.h"
#include "opweave/Support/HostTensor.h"
#include "opweave/plugin.h"

namespace opweave {

struct CompileOptions {
  ReadOptions reading;
  PipelineOptions pipeline;
  std::vector<std::string> definitionFiles;
  std::vector<opweave_operator> nativeOperators;
};

/// One model on its way through the pipeline. Each method first runs the passes that it needs, and
/// throws an `Error` that names the file and every node at fault.
class Compilation {
public:
  using Reader = std::function<mlir::OwningOpRef<mlir::ModuleOp>(mlir::MLIRContext &)>;

  /// Reads the model file at `path`.
  Compilation(const std::string &path, const CompileOptions &options);
  /// Takes the model from `read`, which is called again for each lesser target. Messages call it
  /// `name`.
  Compilation(std::string name, Reader read, PipelineOptions options);

  void advanceTo(Stage wanted);
  const Script &script() const { return fileScript; }
  const cpu::Target &target() const { return options.target; }
  /// At its present stage.
  mlir::func::FuncOp graph() const { return weave::graphOf(*model); }
  std::vector<weave::Port> inputs() const;
  std::vector<weave::Port> outputs() const;

  /// The MLIR text at `wanted`. `opweave-opt` can read it only with its weights.
  std::string print(Stage wanted, bool withWeights = false);
  std::string list(cpu::Listing listing);
  /// Runs the model at its present stage, or lowered if it is not yet.
  std::vector<HostTensor> interpret(std::span<const HostTensor> inputs);
  /// Uses up the model. With a `symbol`, it writes an object for static linking that defines it.
  void writeArtifact(const std::string &path, const cpu::Progress &progress = {},
                     const std::string &symbol = "") &&;

private:
  Compilation(std::string name, PipelineOptions options);

  std::string name;
  Reader read;
  PipelineOptions options;
  Script fileScript;
  mlir::MLIRContext context;
  std::vector<std::string> errors;
  mlir::OwningOpRef<mlir::ModuleOp> model;
  Stage stage = Stage::Front;
};

} // namespace opweave
