// Tells the formats apart.
#include "Formats.h"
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

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> readModel(mlir::MLIRContext &context, const std::string &path,
                                            const ReadOptions &options, Script &script) {
  ModelBuilder model(context, path, options);
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  llvm::StringRef name = path;
  if (name.ends_with_insensitive(".json") || name.ends_with_insensitive(".jsonc") ||
      file->getBuffer().starts_with("{"))
    readJson(model, Json::parse(file->getBuffer()), script);
  else
    readOnnx(model, file->getBuffer());
  return model.finish();
}

} // namespace opweave
