/* Two models that are linked into one program. They take turns in one workspace of the program's.
 */
#include "encoder.h"
#include "head.h"

#include <stdio.h>
#include <stdlib.h>

static _Alignas(OPWEAVE_WORKSPACE_ALIGNMENT) char workspace[4096];

static void check(opweave_status status) {
  if (status != OPWEAVE_OK) {
    fprintf(stderr, "pipeline: %s\n", opweave_last_error());
    exit(1);
  }
}

static opweave_context *start(const opweave_object *object) {
  opweave_model *model;
  opweave_context *context;
  check(opweave_model_from_object(object, &model));
  check(opweave_context_create(model, 1, &context));
  check(opweave_context_set_workspace(context, workspace, sizeof workspace));
  return context;
}

int main(void) {
  opweave_context *encoder = start(&encoder_object), *head = start(&head_object);
  const int64_t shape[] = ENCODER_INPUT_0_SHAPE;
  const float values[] = {1, 2, 3};
  opweave_tensor x = {ENCODER_INPUT_0_TYPE, ENCODER_INPUT_0_RANK, shape, values}, features, score;
  check(opweave_run(encoder, &x, 1, &features, 1));
  check(opweave_run(head, &features, 1, &score, 1));
  printf("%s = %g\n", HEAD_OUTPUT_0_NAME, *(const float *)score.data);
  return 0;
}
