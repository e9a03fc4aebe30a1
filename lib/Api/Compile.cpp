#include "Source.h"
#include "opweave/Compiler/StaticObject.h"
#include "opweave/Support/Files.h"

namespace opweave {
namespace {

Compilation open(const Graph &graph, const Options &options) {
  CompileOptions resolved = resolve(options);
  auto read = [graph, resolved](mlir::MLIRContext &context) {
    return graph.source().read(context, resolved);
  };
  return {graph.source().name, read, resolved.pipeline};
}

} // namespace

Result<Model> compile(const Graph &graph, const Options &options) {
  return attempt<Model>([&] {
    TemporaryFile artifact("so");
    open(graph, options).writeArtifact(artifact.path());
    return Model::load(artifact.path());
  });
}

Result<> compileToFile(const Graph &graph, const std::string &path, const Options &options) {
  return attempt([&] {
    checkNotTheModel(graph.source().name, path);
    open(graph, options).writeArtifact(path);
  });
}

Result<> compileToObject(const Graph &graph, const std::string &path, const std::string &headerPath,
                         const std::string &name, const Options &options) {
  return attempt([&] {
    for (const std::string &output : {path, headerPath})
      checkNotTheModel(graph.source().name, output);
    writeStaticObject(open(graph, options), path, headerPath, name);
  });
}

} // namespace opweave
