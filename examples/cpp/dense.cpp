// Builds a dense layer, compiles it and runs it.
#include <opweave/compiler.h>

#include <iostream>

template <typename T>
T orExit(opweave::Result<T> result) {
  if (!result) {
    std::cerr << result.error() << '\n';
    std::exit(1);
  }
  return std::move(*result);
}

int main() {
  const int64_t weightShape[] = {3, 2};
  const float weights[] = {1, 0, 0, 1, 1, -1};
  opweave::Graph graph = opweave::GraphBuilder()
                             .input("x", OPWEAVE_FLOAT32, {"batch", 3})
                             .constant("w", {OPWEAVE_FLOAT32, 2, weightShape, weights})
                             .node("onnx.MatMul", {"x", "w"}, {"h"})
                             .node("onnx.LeakyRelu", {"h"}, {"y"}, R"({"alpha": 0.5})")
                             .output("y")
                             .build();

  opweave::Model model = orExit(opweave::compile(graph));
  opweave::Context context = orExit(opweave::Context::create(model));

  const int64_t shape[] = {1, 3};
  const float x[] = {1, 2, 3};
  std::vector<opweave_tensor> outputs = orExit(context.run({{OPWEAVE_FLOAT32, 2, shape, x}}));
  const auto *y = static_cast<const float *>(outputs[0].data);
  std::cout << y[0] << ' ' << y[1] << '\n';
}
