/* The C API that loads and runs compiled models. It links no LLVM, MLIR or protobuf. */
#ifndef OPWEAVE_RUNTIME_H
#define OPWEAVE_RUNTIME_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include "opweave/plugin.h"
#include "opweave/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OPWEAVE_API __attribute__((visibility("default")))

#define OPWEAVE_WORKSPACE_ALIGNMENT 64

typedef enum opweave_status {
  OPWEAVE_OK = 0,
  OPWEAVE_BAD_ARTIFACT = 1,
  OPWEAVE_UNSUPPORTED_CPU = 2,
  OPWEAVE_BAD_ARGUMENT = 3,
  OPWEAVE_OUT_OF_MEMORY = 4,
  OPWEAVE_NO_DEVICE = 5,      /* a driver, a device or a feature is missing */
  OPWEAVE_DEVICE_FAILED = 6,  /* the driver reported an error */
  OPWEAVE_OPERATOR_FAILED = 7 /* a native operator or a plugin is missing, or has failed */
} opweave_status;

/* An input or output of a model. Valid for as long as the model is. */
typedef struct opweave_port {
  const char *name;
  opweave_type type;
  size_t rank;
  const int64_t *shape;          /* -1 where the size is known only at run time */
  const char *const *size_names; /* each size as text, such as "224" or "batch" */
} opweave_port;

/* What one kernel did in a profiled run. */
typedef struct opweave_kernel_profile {
  const char *name;
  const char *source_nodes;
  double seconds;
  int64_t flops;
  int64_t bytes;
} opweave_kernel_profile;

/* What a model needs for inputs of given shapes. */
typedef struct opweave_plan {
  const char *cpu; /* the CPU that it was built for; valid for as long as the model is */
  int64_t weight_bytes;
  int64_t workspace_bytes;
} opweave_plan;

/* Something that runs artifacts. Valid for as long as the process is. */
typedef struct opweave_device {
  const char *id;           /* "cpu", or such as "vulkan:0" or "cuda:1" */
  const char *name;         /* as its driver says */
  const char *kind;         /* "cpu", "discrete", "integrated", "virtual" or "software" */
  const char *architecture; /* such as "x86-64", "Vulkan 1.3" or "sm_90" */
  int64_t memory_bytes;
} opweave_device;

/* Sees the buffers of the kernel at position `kernel`, which has just run: its inputs and then its
 * results, in the layouts that the compiler chose. They are valid only during the call. For a GPU
 * they are copies in host memory. */
typedef void (*opweave_observer)(void *user, size_t kernel, const void *const *buffers,
                                 size_t buffer_count);

/* The caller's own threads. */
typedef struct opweave_thread_pool {
  /* How many of them a run may keep busy. */
  size_t threads;
  /* Calls task(argument, i) for each i below `count`, in any order and on any threads, and returns
   * when all have. No task waits for another. Each needs 1 MiB of stack. */
  void (*parallel_for)(void *user, size_t count, void (*task)(void *argument, size_t index),
                       void *argument);
  void *user;
} opweave_thread_pool;

/* A model that is linked into the program. `opweave compile --header` declares it. */
typedef struct opweave_object opweave_object;

/* Immutable; any number of threads may share one. */
typedef struct opweave_model opweave_model;

/* The workspace of one caller; one thread at a time may use it. */
typedef struct opweave_context opweave_context;

/* Memory on a GPU, for tensors that stay there between runs. */
typedef struct opweave_memory opweave_memory;

/* Explains the calling thread's last failure. Valid until its next one. */
OPWEAVE_API const char *opweave_last_error(void);

/* Lists the devices of `target`, which is "cpu", "vulkan" or "cuda". Where there are none it fails,
 * and the message says why. */
OPWEAVE_API opweave_status opweave_devices(const char *target, const opweave_device **devices,
                                           size_t *count);

/* An artifact is native code: load only those that you trust. */
OPWEAVE_API opweave_status opweave_model_load(const char *path, opweave_model **model);

/* The same, but it also takes an artifact whose extensions this CPU lacks, to be described. Such a
 * model gives no context, and a plan only if all its sizes are fixed. */
OPWEAVE_API opweave_status opweave_model_open(const char *path, opweave_model **model);

OPWEAVE_API opweave_status opweave_model_from_object(const opweave_object *object,
                                                     opweave_model **model);

/* Free the model's contexts first. */
OPWEAVE_API void opweave_model_free(opweave_model *model);

/* "cpu", "vulkan" or "cuda". Only a context needs a GPU's driver. */
OPWEAVE_API const char *opweave_model_target(const opweave_model *model);

OPWEAVE_API size_t opweave_model_input_count(const opweave_model *model);
OPWEAVE_API size_t opweave_model_output_count(const opweave_model *model);
OPWEAVE_API size_t opweave_model_kernel_count(const opweave_model *model);

/* Both return null for an index past the count. */
OPWEAVE_API const opweave_port *opweave_model_input(const opweave_model *model, size_t index);
OPWEAVE_API const opweave_port *opweave_model_output(const opweave_model *model, size_t index);

/* Describes a run on `inputs` without making it, so their data may be null. `kernels` has an entry
 * for each kernel, whose `seconds` become 0. */
OPWEAVE_API opweave_status opweave_model_plan(const opweave_model *model,
                                              const opweave_tensor *inputs, size_t input_count,
                                              opweave_plan *plan, opweave_kernel_profile *kernels);

/* `threads` includes the caller. With 0, or more than the process may use, it takes all of those.
 */
OPWEAVE_API opweave_status opweave_context_create(const opweave_model *model, size_t threads,
                                                  opweave_context **context);

/* The same, on the device with the id `device`. Null, or a target alone, takes the best device that
 * can run the model, as opweave_context_create does. A context on a GPU has one thread. */
OPWEAVE_API opweave_status opweave_context_create_on(const opweave_model *model, const char *device,
                                                     size_t threads, opweave_context **context);
OPWEAVE_API void opweave_context_free(opweave_context *context);
OPWEAVE_API size_t opweave_context_threads(const opweave_context *context);
OPWEAVE_API const opweave_device *opweave_context_device(const opweave_context *context);

/* Makes later runs on a CPU keep their intermediate results in the caller's `memory`, whose address
 * is a multiple of OPWEAVE_WORKSPACE_ALIGNMENT. opweave_model_plan tells how many bytes a run
 * needs; with fewer, it fails with OPWEAVE_OUT_OF_MEMORY. Between runs the caller may use the
 * memory for anything but the next run's inputs. Null returns to the context's own. */
OPWEAVE_API opweave_status opweave_context_set_workspace(opweave_context *context, void *memory,
                                                         size_t bytes);

/* Makes later runs on a CPU use a copy of `pool`, and start no threads. Null returns to the
 * runtime's own. */
OPWEAVE_API opweave_status opweave_context_set_thread_pool(opweave_context *context,
                                                           const opweave_thread_pool *pool);

/* Runs the model on `inputs`, in the model's order, and describes the results in `outputs`. The
 * context owns the results until its next run ends, so they may be that run's inputs. */
OPWEAVE_API opweave_status opweave_run(opweave_context *context, const opweave_tensor *inputs,
                                       size_t input_count, opweave_tensor *outputs,
                                       size_t output_count);

/* Make later runs keep an input or output in the `bytes` at `address` on the context's GPU. A bound
 * input's `data` is ignored, and a bound output's is null. An address of 0 ends the binding.
 *
 * The address is a multiple of 16, in an opweave_memory or, for CUDA, any memory of the device's
 * primary context. An output overlaps nothing else that is bound. The caller's own work on the
 * memory must have ended before a run, and the run's has ended when it returns. */
OPWEAVE_API opweave_status opweave_context_bind_input(opweave_context *context, size_t index,
                                                      uint64_t address, size_t bytes);
OPWEAVE_API opweave_status opweave_context_bind_output(opweave_context *context, size_t index,
                                                       uint64_t address, size_t bytes);

/* `device` is a GPU's id, or a target for its best device. The contents start undefined. */
OPWEAVE_API opweave_status opweave_memory_create(const char *device, size_t bytes,
                                                 opweave_memory **memory);
OPWEAVE_API void opweave_memory_free(opweave_memory *memory);
/* A Vulkan device address, or a CUDA device pointer. */
OPWEAVE_API uint64_t opweave_memory_address(const opweave_memory *memory);
/* Both return when the copy has ended. */
OPWEAVE_API opweave_status opweave_memory_write(opweave_memory *memory, size_t offset,
                                                const void *data, size_t bytes);
OPWEAVE_API opweave_status opweave_memory_read(const opweave_memory *memory, size_t offset,
                                               void *data, size_t bytes);

/* The memory for intermediate results, as the last run left it. No run depends on its contents.
 * It has no bytes where the host cannot reach a GPU's. */
OPWEAVE_API void *opweave_context_workspace(const opweave_context *context, size_t *bytes);

/* Makes later runs fill `profile`, which has an entry for each kernel. Null stops that. */
OPWEAVE_API void opweave_context_profile(opweave_context *context, opweave_kernel_profile *profile);

/* Makes later runs call `observer` after each kernel, on the caller's thread. It must not use the
 * context. Null stops that. */
OPWEAVE_API void opweave_context_observe(opweave_context *context, opweave_observer observer,
                                         void *user);

/* The name of a native operator that the model needs, or null for an index past the last. */
OPWEAVE_API const char *opweave_model_operator(const opweave_model *model, size_t index);

/* Gives the context those operators, and fails if one is missing. It ignores any others. */
OPWEAVE_API opweave_status opweave_context_set_operators(opweave_context *context,
                                                         const opweave_operator *operators,
                                                         size_t count);

/* Lists the operators of a plugin, which stays loaded. It is native code: load only those that you
 * trust. A path with no slash lies in the current folder. */
OPWEAVE_API opweave_status opweave_plugin_load(const char *path, const opweave_operator **operators,
                                               size_t *count);

/* Take and give back the lock under which the callbacks of an operator run, unless it is
 * OPWEAVE_THREAD_SAFE. They are for a program that calls those itself, as the compiler does. */
OPWEAVE_API void opweave_operator_lock(const opweave_operator *op);
OPWEAVE_API void opweave_operator_unlock(const opweave_operator *op);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
