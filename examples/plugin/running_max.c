/* A plugin with one operator: the running maximum along the last axis, and its gradient. */
#include <opweave/plugin.h>

static void list_arguments(char ***names, void *payload) {
  static char *list[] = {"x", NULL};
  *names = list;
}

static void list_outputs(char ***names, void *payload) {
  static char *list[] = {"y", NULL};
  *names = list;
}

static void infer_shape(int count, int *ranks, unsigned **shapes, void *payload) {
  ranks[1] = ranks[0];
  shapes[1] = shapes[0];
}

static size_t product(const unsigned *sizes, int count) {
  return count == 0 ? 1 : sizes[0] * product(sizes + 1, count - 1);
}

/* The position of the maximum up to `i`, given that up to the element before. */
static size_t advance(const float *x, size_t i, size_t best, int rank, const unsigned *shape) {
  int starts_line = rank == 0 || i % shape[rank - 1] == 0;
  return starts_line || x[i] > x[best] ? i : best;
}

static void forward(int count, float **data, int *ranks, unsigned **shapes, int *tags, void *p) {
  float *x = data[0], *y = data[1];
  for (size_t i = 0, best = 0, size = product(shapes[0], ranks[0]); i < size; ++i) {
    best = advance(x, i, best, ranks[0], shapes[0]);
    y[i] = x[best];
  }
}

static void backward(int count, float **data, int *ranks, unsigned **shapes, int *tags, void *p) {
  float *x = data[0], *x_gradient = data[2], *y_gradient = data[3];
  for (size_t i = 0, best = 0, size = product(shapes[0], ranks[0]); i < size; ++i) {
    best = advance(x, i, best, ranks[0], shapes[0]);
    x_gradient[i] = 0;
    x_gradient[best] += y_gradient[i];
  }
}

const opweave_operator *opweave_plugin_v1(void) {
  static const opweave_native_op_info info = {forward, backward, infer_shape, list_outputs,
                                              list_arguments};
  static const opweave_operator operators[] = {
      {"acme.RunningMax", &info, "com.acme", OPWEAVE_KEEPS_INPUTS | OPWEAVE_THREAD_SAFE}, {NULL}};
  return operators;
}
