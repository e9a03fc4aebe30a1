// The C boundary: checks pointers, and turns exceptions into statuses.
#include "Context.h"
#include "Failure.h"

namespace {

using opweave::runtime::Failure;

thread_local std::string lastError;

template <typename Action>
opweave_status guarded(bool hasArguments, Action &&action) noexcept {
  auto failed = [](opweave_status status, const char *message) {
    lastError = message;
    return status;
  };
  if (!hasArguments)
    return failed(OPWEAVE_BAD_ARGUMENT, "a required argument is null");
  try {
    action();
    return OPWEAVE_OK;
  } catch (const Failure &failure) {
    return failed(failure.status, failure.what());
  } catch (const std::bad_alloc &) {
    return failed(OPWEAVE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception &error) {
    return failed(OPWEAVE_BAD_ARGUMENT, error.what());
  }
}

const opweave_port *portAt(const opweave::artifact::Table<opweave_port> &ports, size_t index) {
  return index < ports.size ? &ports.data[index] : nullptr;
}

} // namespace

const char *opweave_last_error() { return lastError.c_str(); }

opweave_status opweave_model_load(const char *path, opweave_model **model) {
  return guarded(path && model, [&] {
    auto opened = std::make_unique<opweave_model>(path);
    opened->checkCpu();
    *model = opened.release();
  });
}

opweave_status opweave_model_open(const char *path, opweave_model **model) {
  return guarded(path && model, [&] { *model = new opweave_model(path); });
}

void opweave_model_free(opweave_model *model) { delete model; }

size_t opweave_model_input_count(const opweave_model *model) {
  return model->descriptor->inputs.size;
}

size_t opweave_model_output_count(const opweave_model *model) {
  return model->descriptor->outputs.size;
}

size_t opweave_model_kernel_count(const opweave_model *model) {
  return model->descriptor->launches.size;
}

const opweave_port *opweave_model_input(const opweave_model *model, size_t index) {
  return portAt(model->descriptor->inputs, index);
}

const opweave_port *opweave_model_output(const opweave_model *model, size_t index) {
  return portAt(model->descriptor->outputs, index);
}

opweave_status opweave_model_plan(const opweave_model *model, const opweave_tensor *inputs,
                                  size_t input_count, opweave_plan *plan,
                                  opweave_kernel_profile *kernels) {
  return guarded(model && (inputs || input_count == 0) && plan &&
                     (kernels || opweave_model_kernel_count(model) == 0),
                 [&] { *plan = model->plan({inputs, input_count}, kernels); });
}

opweave_status opweave_context_create(const opweave_model *model, size_t threads,
                                      opweave_context **context) {
  return guarded(model && context, [&] { *context = new opweave_context(*model, threads); });
}

void opweave_context_free(opweave_context *context) { delete context; }

size_t opweave_context_threads(const opweave_context *context) { return context->threads; }

opweave_status opweave_run(opweave_context *context, const opweave_tensor *inputs,
                           size_t input_count, opweave_tensor *outputs, size_t output_count) {
  return guarded(context && (inputs || input_count == 0) && outputs,
                 [&] { context->run({inputs, input_count}, {outputs, output_count}); });
}

void *opweave_context_workspace(const opweave_context *context, size_t *bytes) {
  *bytes = context->workspace.size();
  return context->workspace.data();
}

void opweave_context_profile(opweave_context *context, opweave_kernel_profile *profile) {
  context->profile = profile;
}

void opweave_context_observe(opweave_context *context, opweave_observer observer, void *user) {
  context->observer = observer;
  context->observerData = user;
}
