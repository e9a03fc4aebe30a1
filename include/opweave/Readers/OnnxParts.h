#pragma once

#include "opweave/Support/HostTensor.h"

#include <map>

namespace onnx {
class ModelProto;
} // namespace onnx

namespace opweave {

/// A value of a model in one run.
struct SeenValue {
  HostTensor tensor;
  /// For each axis, the name of its size if that is open, and otherwise nothing.
  std::vector<std::string> sizeNames;
};
using SeenValues = std::map<std::string, SeenValue>;

/// Makes models of some of an ONNX file's nodes.
class OnnxParts {
public:
  struct Node {
    std::string description;
    /// It reads also what the graphs in it do.
    std::vector<std::string> reads, results;
  };

  struct Part {
    /// Positions in `nodes`, in their order.
    std::vector<size_t> nodes;
    std::vector<std::string> outputs;
  };

  explicit OnnxParts(std::string path);
  OnnxParts(const OnnxParts &) = delete;
  OnnxParts &operator=(const OnnxParts &) = delete;
  ~OnnxParts();

  Part whole() const;
  /// What `part` reads, and neither computes nor has among the file's weights.
  std::vector<std::string> sourcesOf(const Part &part) const;
  /// Whether a source depends on no input, and so becomes a weight.
  bool isConstant(const std::string &name) const;
  /// `values` has the part's sources. Unless the model `standsAlone`, it shares the file's external
  /// data, and is valid only under the file's path.
  std::string serialize(const Part &part, const SeenValues &values, bool standsAlone = false) const;

  /// Each comes after those that it reads.
  std::vector<Node> nodes;

private:
  enum class Origin : uint8_t { Weight, Constant };

  std::string path;
  std::unique_ptr<::onnx::ModelProto> file;
  /// Where each of `nodes` is in the file.
  std::vector<size_t> places;
  std::map<std::string, Origin> constants;
};

} // namespace opweave
