// The runtime's C API as C++17 classes. It needs only the runtime library.
#pragma once

#include "opweave/result.h"
#include "opweave/runtime.h"

#include <memory>
#include <vector>

namespace opweave {

/// A compiled model. Copies share it, and any number of threads may use it.
class Model {
public:
  /// Takes ownership.
  explicit Model(opweave_model *model) : model(model, opweave_model_free) {}

  /// An artifact is native code: load only those that you trust.
  static Result<Model> load(const std::string &path) {
    opweave_model *loaded = nullptr;
    if (opweave_model_load(path.c_str(), &loaded) != OPWEAVE_OK)
      return Result<Model>::failure(opweave_last_error());
    return Model(loaded);
  }

  std::vector<opweave_port> inputs() const { return ports(opweave_model_input); }
  std::vector<opweave_port> outputs() const { return ports(opweave_model_output); }
  /// For the rest of the C API.
  opweave_model *get() const { return model.get(); }

private:
  std::vector<opweave_port> ports(decltype(opweave_model_input) portAt) const {
    std::vector<opweave_port> all;
    while (const opweave_port *port = portAt(get(), all.size()))
      all.push_back(*port);
    return all;
  }

  std::shared_ptr<opweave_model> model;
};

/// The workspace of one caller; one thread at a time may use it. It keeps its model alive.
class Context {
public:
  /// With 0 `threads` it takes all, and with no `device` the best one for the model.
  static Result<Context> create(const Model &model, size_t threads = 0,
                                const char *device = nullptr) {
    opweave_context *created = nullptr;
    if (opweave_context_create_on(model.get(), device, threads, &created) != OPWEAVE_OK)
      return Result<Context>::failure(opweave_last_error());
    return Context(model, created);
  }

  /// Both lists are in the model's order. The context owns the results until its next run ends.
  Result<std::vector<opweave_tensor>> run(const std::vector<opweave_tensor> &inputs) {
    std::vector<opweave_tensor> outputs(opweave_model_output_count(context.get_deleter().get()));
    if (opweave_run(get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()) !=
        OPWEAVE_OK)
      return Result<std::vector<opweave_tensor>>::failure(opweave_last_error());
    return outputs;
  }

  /// For the rest of the C API.
  opweave_context *get() const { return context.get(); }

private:
  /// Holding the model here frees it after the context, in an assignment too.
  struct Deleter : Model {
    void operator()(opweave_context *context) const { opweave_context_free(context); }
  };

  Context(const Model &model, opweave_context *context) : context(context, Deleter{model}) {}

  std::unique_ptr<opweave_context, Deleter> context;
};

} // namespace opweave
