#pragma once

#include "opweave/Dialect/JsonNodes.h"
#include "opweave/Dialect/Model.h"
#include "opweave/Readers/Readers.h"
#include "opweave/Support/Json.h"

namespace opweave {

/// What every reader does to make a model of named values.
class ModelBuilder {
public:
  ModelBuilder(mlir::MLIRContext &context, const std::string &path, const ReadOptions &options);

  mlir::Location locate(llvm::StringRef kind, llvm::StringRef name);
  /// Applies the sizes that the user fixes.
  void addInputs(const std::vector<DeclaredInput> &inputs, const std::vector<ElementType> &types);
  mlir::Value addInput(const std::string &name, weave::TensorType type);
  void addWeight(const std::string &name, const HostTensor &tensor);
  /// Stands for a node that could not be read, so that all of them are reported at once.
  mlir::Operation *addUnsupported(mlir::Location location, mlir::ValueRange operands,
                                  size_t results, const Error &why);

  /// Runs `readGraph`, whose names may hide earlier ones and then end.
  void inScope(llvm::function_ref<void()> readGraph);
  bool defines(const std::string &name) const { return !!find(name); }
  /// An empty name defines nothing.
  void define(const std::string &name, mlir::Value value);
  /// The operands of a node. An empty name gives an absent one.
  std::vector<mlir::Value> read(const std::vector<std::string> &names, mlir::Location node);

  void addOutput(const std::string &name, mlir::Value value);
  void addOutput(const std::string &name);
  /// Erases what no output needs, inputs included.
  void pruneUnused();
  mlir::OwningOpRef<mlir::ModuleOp> finish();

  mlir::OpBuilder builder;
  /// The model's other files lie beside it.
  const std::string path;
  const ReadOptions &options;

private:
  mlir::Value find(const std::string &name) const;
  std::string suggest(const std::string &name) const;

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  mlir::func::ReturnOp terminator;
  std::vector<mlir::DictionaryAttr> inputNames, outputNames;
  /// The outermost first.
  std::vector<llvm::StringMap<mlir::Value>> scopes{1};
};

} // namespace opweave
