#include "Source.h"
#include "opweave/Support/Files.h"

namespace opweave {
namespace {

void writeArtifact(const Graph &graph, const std::string &path, const Options &options) {
  CompileOptions resolved = resolve(options);
  auto read = [&](mlir::MLIRContext &context) { return graph.source().read(context, resolved); };
  Compilation(graph.source().name, read, resolved.pipeline).writeArtifact(path);
}

} // namespace

Result<Model> compile(const Graph &graph, const Options &options) {
  return attempt<Model>([&] {
    TemporaryFile artifact("so");
    writeArtifact(graph, artifact.path(), options);
    return Model::load(artifact.path());
  });
}

Result<> compileToFile(const Graph &graph, const std::string &path, const Options &options) {
  return attempt([&] {
    checkNotTheModel(graph.source().name, path);
    writeArtifact(graph, path, options);
  });
}

} // namespace opweave
