/* The tensors of the C API. opweave/runtime.h includes this. */
#ifndef OPWEAVE_TENSOR_H
#define OPWEAVE_TENSOR_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

/* The numbers are those of ONNX's TensorProto.DataType. A bool is one byte, 0 or 1. */
typedef enum opweave_type {
  OPWEAVE_FLOAT32 = 1,
  OPWEAVE_UINT8 = 2,
  OPWEAVE_INT8 = 3,
  OPWEAVE_UINT16 = 4,
  OPWEAVE_INT16 = 5,
  OPWEAVE_INT32 = 6,
  OPWEAVE_INT64 = 7,
  OPWEAVE_BOOL = 9,
  OPWEAVE_FLOAT16 = 10,
  OPWEAVE_FLOAT64 = 11,
  OPWEAVE_UINT32 = 12,
  OPWEAVE_UINT64 = 13
} opweave_type;

/* A dense row-major tensor. It owns neither its shape nor its data. */
typedef struct opweave_tensor {
  opweave_type type;
  size_t rank;
  const int64_t *shape;
  const void *data;
} opweave_tensor;

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
