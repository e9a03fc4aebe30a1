/* The tensors of the C API. opweave/runtime.h includes this. */
#ifndef OPWEAVE_TENSOR_H
#define OPWEAVE_TENSOR_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

/* The numbers are those of ONNX's TensorProto.DataType. A bool is one byte, 0 or 1. An element of
   2, 4 or 6 bits also has a byte to itself, and lies in its low bits. */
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
  OPWEAVE_UINT64 = 13,
  OPWEAVE_BFLOAT16 = 16,
  OPWEAVE_FLOAT8E4M3FN = 17,
  OPWEAVE_FLOAT8E4M3FNUZ = 18,
  OPWEAVE_FLOAT8E5M2 = 19,
  OPWEAVE_FLOAT8E5M2FNUZ = 20,
  OPWEAVE_UINT4 = 21,
  OPWEAVE_INT4 = 22,
  OPWEAVE_FLOAT4E2M1 = 23,
  OPWEAVE_FLOAT8E8M0 = 24,
  OPWEAVE_UINT2 = 25,
  OPWEAVE_INT2 = 26,
  OPWEAVE_FLOAT6E2M3 = 27,
  OPWEAVE_FLOAT6E3M2 = 28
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
