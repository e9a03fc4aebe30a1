// Chooses the integer arithmetic of a quantized layer.
#include "Integer.h"

#include <cmath>

namespace opweave::ops {

bool isPlain(const TensorInfo &info) {
  return info.scales.size() == 1 && info.scales[0] > 0 && info.type.bytes <= 2;
}

Tensor centeredInput(const Node &n, size_t position) {
  Tensor wide = cast(n[position], kInt32);
  int64_t offset = inputInfo(n, position).offsets[0];
  return offset == 0 ? wide : wide - wide.likeSize(offset);
}

bool addClamp(OutputStage &stage, const Node &n, const std::string &prefix) {
  auto stored = [&, scale = static_cast<float>(outputInfo(n).scales[0])](const char *name) {
    float bound = n.has(prefix + name) ? static_cast<float>(n.real(prefix + name)) : 0;
    return stage.offset +
           HostTensor::scalar(kInt32, std::round(bound / scale)).values<int64_t>()[0];
  };
  bool isBounded = n.is(prefix + "Function", "BoundedReLu");
  if (!isBounded && !n.is(prefix + "Function", "ReLu"))
    return false;
  stage.low = std::max(stage.low, isBounded ? stored("B") : stage.offset);
  stage.high = isBounded ? std::min(stage.high, stored("A")) : stage.high;
  return true;
}

std::optional<OutputStage> outputStageOf(const Node &n) {
  TensorInfo output = outputInfo(n);
  if (!isPlain(output))
    return std::nullopt;
  OutputStage stage{.offset = output.offsets[0], .type = output.type};
  if (n.has("FusedActivation") && !addClamp(stage, n, "FusedActivation."))
    return std::nullopt;
  return stage;
}

std::optional<Results> lowerInIntegers(const Node &n) {
  if (!n.has("InputInfos") || !n.hasInput(0) || n.resultCount() != 1)
    return std::nullopt;
  if (n[0].element().isFloat())
    return dynamicProduct(n);
  std::optional<OutputStage> output = outputStageOf(n);
  if (!output || !isPlain(inputInfo(n, 0)))
    return std::nullopt;
  if (Optional product = integerProduct(n, *output))
    return product;
  return integerElements(n, *output);
}

} // namespace opweave::ops
