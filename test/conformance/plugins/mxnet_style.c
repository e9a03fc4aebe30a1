/* Operators in MXNet's habits: its own struct, static storage, and no care for the inputs. */
#include <opweave/plugin.h>

#include <sched.h>
#include <stdlib.h>

struct NativeOpInfo {
  void (*forward)(int, float **, int *, unsigned **, int *, void *);
  void (*backward)(int, float **, int *, unsigned **, int *, void *);
  void (*infer_shape)(int, int *, unsigned **, void *);
  void (*list_outputs)(char ***, void *);
  void (*list_arguments)(char ***, void *);
  void *p_forward, *p_backward, *p_infer_shape, *p_list_outputs, *p_list_arguments;
};

static unsigned rows, columns;

static void list(char ***names, void *payload) { *names = payload; }

static void expect_tags(int count, const int *tags, const char *expected) {
  for (int i = 0; i < count; ++i)
    if (tags[i] != expected[i] - '0')
      abort();
  if (expected[count] != '\0')
    abort();
}

/* scaled = data * weight * payload, and sums has the sum of each of its rows. */
static void scale_shapes(int count, int *ranks, unsigned **shapes, void *payload) {
  static unsigned matrix[2];
  rows = matrix[0] = shapes[0][0];
  columns = matrix[1] = shapes[0][1];
  ranks[1] = ranks[3] = 1;
  ranks[2] = 2;
  shapes[1] = &columns;
  shapes[2] = matrix;
  shapes[3] = &rows;
}

static void scale_forward(int count, float **data, int *r, unsigned **s, int *tags, void *payload) {
  expect_tags(count, tags, "0011");
  sched_yield();
  for (unsigned j = 0; j < columns; ++j)
    data[1][j] *= *(float *)payload;
  for (unsigned i = 0; i < rows; ++i) {
    data[3][i] = 0;
    for (unsigned j = 0; j < columns; ++j)
      data[3][i] += data[2][i * columns + j] = data[0][i * columns + j] *= data[1][j];
  }
}

static void scale_backward(int count, float **data, int *r, unsigned **s, int *tags,
                           void *payload) {
  expect_tags(count, tags, "00112233");
  for (unsigned j = 0; j < columns; ++j) {
    data[5][j] = 0;
    for (unsigned i = 0; i < rows; ++i) {
      float gradient = (data[6][i * columns + j] + data[7][i]) * *(float *)payload;
      data[4][i * columns + j] = gradient * data[1][j];
      data[5][j] += gradient * data[0][i * columns + j];
    }
  }
}

/* A loss layer: it passes `data` on, and its gradient is data - label. */
static void loss_shapes(int count, int *ranks, unsigned **shapes, void *payload) {
  columns = shapes[0][0];
  ranks[1] = ranks[2] = 1;
  shapes[1] = shapes[2] = &columns;
}

static void loss_forward(int count, float **data, int *r, unsigned **s, int *tags, void *payload) {
  for (unsigned j = 0; j < columns; ++j)
    data[2][j] = data[0][j];
}

static void loss_backward(int count, float **data, int *r, unsigned **s, int *tags, void *payload) {
  expect_tags(count, tags, "00122");
  for (unsigned j = 0; j < columns; ++j) {
    data[3][j] = data[0][j] - data[1][j];
    data[4][j] = 0;
  }
}

const opweave_operator *opweave_plugin_v1(void) {
  static float forward_factor = 2, backward_factor = 2;
  static char *scale_arguments[] = {"data", "weight", NULL},
              *scale_outputs[] = {"scaled", "sums", NULL};
  static char *loss_arguments[] = {"data", "label", NULL}, *loss_outputs[] = {"output", NULL};
  static struct NativeOpInfo scale = {scale_forward, scale_backward,  scale_shapes,     list,
                                      list,          &forward_factor, &backward_factor, NULL,
                                      scale_outputs, scale_arguments};
  static struct NativeOpInfo loss = {loss_forward, loss_backward, loss_shapes, list,
                                     list,         NULL,          NULL,        NULL,
                                     loss_outputs, loss_arguments};
  static const opweave_operator operators[] = {
      {"mx.Scale", (const opweave_native_op_info *)&scale, "org.mx"},
      {"mx.Loss", (const opweave_native_op_info *)&loss, NULL, OPWEAVE_NO_OUT_GRAD},
      {NULL}};
  return operators;
}
