// The C++17 API that compiles models. It needs no header of LLVM's or MLIR's. No call prints or
// throws, and any number of threads may compile at once.
#pragma once

#include "opweave/model.h"
#include "opweave/options.h"

namespace opweave {

/// A model to compile. It is immutable, and is read each time that it is compiled.
class Graph {
public:
  /// An ONNX or TFLite file, a JSON graph or a DxDispatch model.
  static Graph fromFile(std::string path);
  /// The same, from the `bytes` that such a file would hold. Messages name `path`, and the files
  /// that the model refers to lie beside it.
  static Graph fromBytes(std::string bytes, std::string path);

  struct Source;
  explicit Graph(std::shared_ptr<const Source> source) : shared(std::move(source)) {}
  const Source &source() const { return *shared; }

private:
  std::shared_ptr<const Source> shared;
};

/// Builds what docs/graphs.md writes in JSON. Mistakes are reported when the graph is compiled.
class GraphBuilder {
public:
  /// A number, or the name of an open size.
  using Size = std::variant<int64_t, std::string>;
  using Names = std::vector<std::string>;

  GraphBuilder();
  GraphBuilder(const GraphBuilder &) = delete;
  GraphBuilder &operator=(const GraphBuilder &) = delete;
  ~GraphBuilder();

  GraphBuilder &input(const std::string &name, opweave_type type, const std::vector<Size> &shape);
  /// Copies the elements.
  GraphBuilder &constant(const std::string &name, const opweave_tensor &tensor);
  /// `op` is such as "onnx.Softmax", and `attributes` is a JSON object such as {"axis": 1}.
  GraphBuilder &node(const std::string &op, const Names &inputs, const Names &outputs,
                     const std::string &attributes = "{}");
  GraphBuilder &output(const std::string &name);
  GraphBuilder &opset(const std::string &dialect, int64_t version);

  /// Messages call it `name`.
  Graph build(std::string name = "graph") const;

private:
  struct Parts;
  std::unique_ptr<Parts> parts;
};

Result<Model> compile(const Graph &graph, const Options &options = {});

/// Replaces the file at `path` only once the artifact is complete.
Result<> compileToFile(const Graph &graph, const std::string &path, const Options &options = {});

/// Writes an object for static linking, and a C header whose identifiers start with `name`.
Result<> compileToObject(const Graph &graph, const std::string &path, const std::string &headerPath,
                         const std::string &name, const Options &options = {});

} // namespace opweave
