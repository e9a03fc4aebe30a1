#pragma once

#include "opweave/Support/Error.h"
#include "opweave/Support/HostTensor.h"
#include "opweave/runtime.h"

namespace opweave {

/// An artifact and one context of it, for the tools and tests. It uses only the C API.
class Session {
public:
  /// With no `device`, it takes the best one for the artifact.
  Session(const std::string &path, size_t threads, const std::string &device = "",
          std::span<const opweave_operator> operators = {}) {
    opweave_model *loaded = nullptr;
    check(opweave_model_load(path.c_str(), &loaded));
    model.reset(loaded);
    opweave_context *created = nullptr;
    check(opweave_context_create_on(loaded, device.empty() ? nullptr : device.c_str(), threads,
                                    &created));
    context.reset(created);
    check(opweave_context_set_operators(created, operators.data(), operators.size()));
    outputs.resize(opweave_model_output_count(loaded));
  }

  void run(std::span<const opweave_tensor> inputs) {
    check(opweave_run(context.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()));
  }

  /// The results view the context's memory.
  std::vector<HostTensor> run(std::span<const HostTensor> inputs) {
    run(viewsOf(inputs));
    std::vector<HostTensor> results;
    results.reserve(outputs.size());
    for (const opweave_tensor &output : outputs)
      results.emplace_back(findElementType(output.type).value(),
                           std::vector(output.shape, output.shape + output.rank), output.data,
                           nullptr);
    return results;
  }

  static std::vector<opweave_tensor> viewsOf(std::span<const HostTensor> tensors) {
    std::vector<opweave_tensor> views;
    for (const HostTensor &tensor : tensors)
      views.push_back(tensor.view());
    return views;
  }

  std::unique_ptr<opweave_model, void (*)(opweave_model *)> model{nullptr, opweave_model_free};
  std::unique_ptr<opweave_context, void (*)(opweave_context *)> context{nullptr,
                                                                        opweave_context_free};

private:
  static void check(opweave_status status) {
    if (status != OPWEAVE_OK)
      throw Error(opweave_last_error());
  }

  std::vector<opweave_tensor> outputs;
};

} // namespace opweave
