/* Prints the likeliest class of an image, which is a file of raw floats. */
#include <opweave/runtime.h>

#include <stdio.h>
#include <stdlib.h>

static size_t count_elements(const opweave_tensor *tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor->rank; ++axis)
    count *= (size_t)tensor->shape[axis];
  return count;
}

static void stop(const char *why) {
  fprintf(stderr, "classify: %s\n", why);
  exit(1);
}

int main(int argc, char **argv) {
  if (argc != 3)
    stop("usage: classify MODEL.so IMAGE.raw");

  opweave_model *model = NULL;
  opweave_context *context = NULL;
  if (opweave_model_load(argv[1], &model) ||
      opweave_context_create(model, /*threads: all*/ 0, &context))
    stop(opweave_last_error());

  const opweave_port *port = opweave_model_input(model, 0);
  opweave_tensor image = {OPWEAVE_FLOAT32, port->rank, port->shape, NULL}, scores;
  size_t count = count_elements(&image);
  float *pixels = calloc(count, sizeof(float));
  FILE *file = fopen(argv[2], "rb");
  if (!pixels || !file || fread(pixels, sizeof(float), count, file) != count)
    stop("cannot read an image of the model's size, which must be fixed");
  fclose(file);

  image.data = pixels;
  if (opweave_run(context, &image, 1, &scores, 1))
    stop(opweave_last_error());

  const float *values = scores.data;
  size_t best = 0;
  for (size_t i = 1; i < count_elements(&scores); ++i)
    best = values[i] > values[best] ? i : best;
  printf("class %zu, score %g\n", best, values[best]);

  free(pixels);
  opweave_context_free(context);
  opweave_model_free(model);
  return 0;
}
