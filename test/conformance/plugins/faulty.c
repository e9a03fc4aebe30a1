/* An operator that copies its input, but badly where that holds a mark. */
#include <opweave/plugin.h>

#include <stdlib.h>

enum { CRASH_MARK = 13, DRIFT_MARK = 7, STRAY_MARK = 99 };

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

static void forward(int count, float **data, int *ranks, unsigned **shapes, int *tags, void *p) {
  static float drift = 0;
  for (unsigned i = 0; i < shapes[0][0]; ++i) {
    if (data[0][i] == CRASH_MARK)
      abort();
    if (data[0][i] == STRAY_MARK)
      (void)*(volatile float *)&data[0][shapes[0][0]];
    data[1][i] = data[0][i] + (data[0][i] == DRIFT_MARK ? drift++ : 0);
  }
}

const opweave_operator *opweave_plugin_v1(void) {
  static const opweave_native_op_info info = {forward, NULL, infer_shape, list_outputs,
                                              list_arguments};
  static const opweave_operator operators[] = {
      {"acme.Copy", &info, "com.acme", OPWEAVE_KEEPS_INPUTS}, {NULL}};
  return operators;
}
