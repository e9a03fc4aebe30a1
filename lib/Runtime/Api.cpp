// The C boundary: checks pointers, and turns exceptions into statuses.
#include "Context.h"
#include "Devices.h"
#include "Failure.h"
#include "Plugins.h"
#include "opweave/random.h"

struct opweave_memory { // NOLINT(readability-identifier-naming)
  opweave::runtime::Device &device;
  size_t bytes;
  std::unique_ptr<opweave::runtime::Memory> allocation;

  uint64_t addressOf(size_t offset, size_t count) const {
    if (offset > bytes || count > bytes - offset)
      opweave::runtime::refuseArgument("the memory has " + std::to_string(bytes) +
                                       " bytes, so it has no " + std::to_string(count) +
                                       " at offset " + std::to_string(offset));
    return allocation->address + offset;
  }
};

namespace {

using namespace opweave::runtime;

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

opweave_status opweave_devices(const char *target, const opweave_device **devices, size_t *count) {
  return guarded(target && devices && count, [&] {
    *count = 0;
    std::span<const opweave_device> found = describeDevices(target);
    *devices = found.data();
    *count = found.size();
  });
}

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

opweave_status opweave_model_from_object(const opweave_object *object, opweave_model **model) {
  return guarded(object && model, [&] {
    auto linked = std::make_unique<opweave_model>(*object);
    linked->checkCpu();
    *model = linked.release();
  });
}

void opweave_model_free(opweave_model *model) { delete model; }

const char *opweave_model_target(const opweave_model *model) { return model->target(); }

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
  return opweave_context_create_on(model, nullptr, threads, context);
}

opweave_status opweave_context_create_on(const opweave_model *model, const char *device,
                                         size_t threads, opweave_context **context) {
  return guarded(model && context, [&] {
    *context = new opweave_context(*model, device ? device : model->target(), threads);
  });
}

void opweave_context_free(opweave_context *context) { delete context; }

size_t opweave_context_threads(const opweave_context *context) {
  return context->executor->threads();
}

const opweave_device *opweave_context_device(const opweave_context *context) {
  return &context->executor->device();
}

opweave_status opweave_context_set_workspace(opweave_context *context, void *memory, size_t bytes) {
  return guarded(context && (memory || bytes == 0),
                 [&] { context->executor->borrowWorkspace({static_cast<char *>(memory), bytes}); });
}

opweave_status opweave_context_set_thread_pool(opweave_context *context,
                                               const opweave_thread_pool *pool) {
  return guarded(context && (!pool || pool->parallel_for),
                 [&] { context->executor->borrowThreads(pool); });
}

opweave_status opweave_context_set_seed(opweave_context *context, uint32_t seed) {
  return guarded(context, [&] { context->draws.restart(seed); });
}

opweave_status opweave_run(opweave_context *context, const opweave_tensor *inputs,
                           size_t input_count, opweave_tensor *outputs, size_t output_count) {
  return guarded(context && (inputs || input_count == 0) && outputs,
                 [&] { context->run({inputs, input_count}, {outputs, output_count}); });
}

opweave_status opweave_context_bind_input(opweave_context *context, size_t index, uint64_t address,
                                          size_t bytes) {
  return guarded(context, [&] { context->bindInput(index, {address, bytes}); });
}

opweave_status opweave_context_bind_output(opweave_context *context, size_t index, uint64_t address,
                                           size_t bytes) {
  return guarded(context, [&] { context->bindOutput(index, {address, bytes}); });
}

opweave_status opweave_memory_create(const char *device, size_t bytes, opweave_memory **memory) {
  return guarded(device && memory, [&] {
    Device &gpu = openGpu(device, nullptr);
    *memory =
        new opweave_memory{gpu, bytes, gpu.allocate(bytes, Place::Device, "the caller's memory")};
  });
}

void opweave_memory_free(opweave_memory *memory) { delete memory; }

uint64_t opweave_memory_address(const opweave_memory *memory) {
  return memory->allocation->address;
}

opweave_status opweave_memory_write(opweave_memory *memory, size_t offset, const void *data,
                                    size_t bytes) {
  return guarded(memory && (data || bytes == 0), [&] {
    memory->device.write(memory->addressOf(offset, bytes),
                         {static_cast<const char *>(data), bytes});
  });
}

opweave_status opweave_memory_read(const opweave_memory *memory, size_t offset, void *data,
                                   size_t bytes) {
  return guarded(memory && (data || bytes == 0), [&] {
    memory->device.read(memory->addressOf(offset, bytes), {static_cast<char *>(data), bytes});
  });
}

void *opweave_context_workspace(const opweave_context *context, size_t *bytes) {
  std::span<char> workspace = context->executor->workspace();
  *bytes = workspace.size();
  return workspace.data();
}

void opweave_context_profile(opweave_context *context, opweave_kernel_profile *profile) {
  context->job.profile = profile;
}

void opweave_context_observe(opweave_context *context, opweave_observer observer, void *user) {
  context->job.observer = observer;
  context->job.observerData = user;
}

const char *opweave_model_operator(const opweave_model *model, size_t index) {
  std::span<const char *const> names = model->descriptor->operators.entries();
  return index < names.size() ? names[index] : nullptr;
}

opweave_status opweave_context_set_operators(opweave_context *context,
                                             const opweave_operator *operators, size_t count) {
  return guarded(context && (operators || count == 0),
                 [&] { context->setOperators({operators, count}); });
}

opweave_status opweave_plugin_load(const char *path, const opweave_operator **operators,
                                   size_t *count) {
  return guarded(path && operators && count, [&] {
    std::span<const opweave_operator> found = loadPlugin(path);
    *operators = found.data();
    *count = found.size();
  });
}
