/* Native operators. A plugin needs only this header, and links nothing of Opweave's. */
#ifndef OPWEAVE_PLUGIN_H
#define OPWEAVE_PLUGIN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a tensor is to `forward` and `backward`. */
typedef enum opweave_tag {
  OPWEAVE_IN_DATA = 0,
  OPWEAVE_OUT_DATA = 1,
  OPWEAVE_IN_GRAD = 2,
  OPWEAVE_OUT_GRAD = 3
} opweave_tag;

/* The layout and the conventions of MXNet's NativeOpInfo. docs/plugins.md explains them. */
typedef struct opweave_native_op_info {
  /* Both get `count` dense float32 tensors, in the order of their tags. `backward` may be null. */
  void (*forward)(int count, float **data, int *ranks, unsigned **shapes, int *tags, void *payload);
  void (*backward)(int count, float **data, int *ranks, unsigned **shapes, int *tags,
                   void *payload);
  /* Gets the inputs and then the outputs, and points each output's shape at storage of its own. */
  void (*infer_shape)(int count, int *ranks, unsigned **shapes, void *payload);
  /* Both point `*names` at a list of their own, which ends with null. */
  void (*list_outputs)(char ***names, void *payload);
  void (*list_arguments)(char ***names, void *payload);
  void *p_forward, *p_backward, *p_infer_shape, *p_list_outputs, *p_list_arguments;
} opweave_native_op_info;

typedef enum opweave_operator_flag {
  /* `backward` gets no OPWEAVE_OUT_GRAD, as with MXNet's need_top_grad=false. */
  OPWEAVE_NO_OUT_GRAD = 1,
  /* It writes only its results, so it is given the other tensors and not copies of them. */
  OPWEAVE_KEEPS_INPUTS = 2,
  /* Its callbacks may run on several threads at once, and beside those of other operators. */
  OPWEAVE_THREAD_SAFE = 4
} opweave_operator_flag;

/* It owns nothing. What it points at must outlive the compilations and contexts that get it. */
typedef struct opweave_operator {
  const char *name; /* DIALECT.NAME, such as "acme.Median" */
  const opweave_native_op_info *info;
  const char *onnx_domain; /* null for the dialect's name */
  uint32_t flags;
  /* May be null. It is called on the same thread after each callback, and returns a message if
   * that failed, or else null. */
  const char *(*take_error)(void);
} opweave_operator;

/* A plugin defines this. It returns its operators, followed by one whose name is null. */
__attribute__((visibility("default"))) const opweave_operator *opweave_plugin_v1(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
