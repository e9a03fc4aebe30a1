// Tells the formats apart.
#include "Formats.h"
#include "opweave/Readers/InMemory.h"
#include "opweave/Support/Files.h"

namespace opweave {
namespace {

void readJson(ModelBuilder &model, const Json &root, Script &script) {
  if (root.find(kGraphVersionKey))
    return readJsonGraph(model, root);
  if (root.findAny({"resources", "dispatchables", "commands"}))
    return readDxDispatch(model, root, script);
  if (root.find("operators"))
    fail("it holds definitions, and not a model; pass it with --definitions");
  fail("it is neither a graph, which has \"{}\": 1, nor a DxDispatch model, which has "
       "\"resources\", "
       "\"dispatchables\" and \"commands\"",
       kGraphVersionKey);
}

/// A text, such as a web page that was saved under the name, gets the ONNX reader's advice.
bool isTflite(llvm::StringRef path, llvm::StringRef bytes) {
  return bytes.substr(4, 4) == "TFL3" ||
         (path.ends_with_insensitive(".tflite") && bytes.take_front(4).contains('\0'));
}

mlir::OwningOpRef<mlir::ModuleOp> readTfliteModel(mlir::MLIRContext &context,
                                                  const std::string &path,
                                                  std::unique_ptr<llvm::MemoryBuffer> contents,
                                                  const ReadOptions &options) {
  ModelBuilder model(context, path, options);
  readTflite(model, std::move(contents));
  return model.finish();
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readModel(mlir::MLIRContext &context, const std::string &path,
                                            const ReadOptions &options, Script &script) {
  std::unique_ptr<llvm::MemoryBuffer> contents = readFile(path);
  if (isTflite(path, contents->getBuffer()))
    return readTfliteModel(context, path, std::move(contents), options);
  return readModelBytes(context, path, contents->getBuffer(), options, script);
}

mlir::OwningOpRef<mlir::ModuleOp> readModelBytes(mlir::MLIRContext &context,
                                                 const std::string &path, llvm::StringRef bytes,
                                                 const ReadOptions &options, Script &script) {
  if (isTflite(path, bytes))
    return readTfliteModel(context, path, llvm::MemoryBuffer::getMemBufferCopy(bytes), options);
  ModelBuilder model(context, path, options);
  llvm::StringRef name = path;
  if (name.ends_with_insensitive(".json") || name.ends_with_insensitive(".jsonc") ||
      bytes.starts_with("{"))
    readJson(model, Json::parse(bytes), script);
  else
    readOnnx(model, bytes);
  return model.finish();
}

mlir::OwningOpRef<mlir::ModuleOp> readGraph(mlir::MLIRContext &context, const Json &root,
                                            std::span<const NamedTensor> weights,
                                            const ReadOptions &options) {
  ModelBuilder model(context, "", options);
  for (const NamedTensor &weight : weights)
    model.addWeight(weight.name, weight.tensor);
  readJsonGraph(model, root);
  return model.finish();
}

} // namespace opweave
