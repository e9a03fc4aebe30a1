/* Calls artifacts of one float32 input and one output through the C API.
 *   first MODEL           runs once, and prints the peak memory in KiB
 *   turns SECONDS MODEL...  prints each model's median seconds alone, then that of all in turn */
#include <opweave/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_MODELS = 8, MAX_SAMPLES = 4096 };

typedef struct {
  opweave_context *context;
  opweave_tensor input;
} prepared;

static void check(opweave_status status) {
  if (status != OPWEAVE_OK) {
    fprintf(stderr, "%s\n", opweave_last_error());
    exit(1);
  }
}

static prepared prepare(const char *path) {
  opweave_model *model;
  prepared call;
  check(opweave_model_load(path, &model));
  check(opweave_context_create(model, 0, &call.context));
  const opweave_port *port = opweave_model_input(model, 0);
  size_t count = 1;
  for (size_t axis = 0; axis < port->rank; ++axis)
    count *= port->shape[axis];
  float *values = malloc(count * sizeof(float));
  for (size_t i = 0; i < count; ++i)
    values[i] = (float)(i % 17) / 8 - 1;
  call.input = (opweave_tensor){OPWEAVE_FLOAT32, port->rank, port->shape, values};
  return call;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The mean time of one round of all `calls`. */
static double time_rounds(const prepared *calls, int count, long rounds) {
  opweave_tensor output;
  double start = now();
  for (long round = 0; round < rounds; ++round)
    for (int i = 0; i < count; ++i)
      check(opweave_run(calls[i].context, &calls[i].input, 1, &output, 1));
  return (now() - start) / rounds;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void take_turns(const prepared *calls, int count, double seconds) {
  static double samples[MAX_MODELS + 1][MAX_SAMPLES];
  time_rounds(calls, count, 1);
  /* A sample lasts long enough for the clock. */
  long rounds = 1 + (long)(1e-3 / time_rounds(calls, count, 10));
  int taken = 0;
  for (double end = now() + seconds; taken < MAX_SAMPLES && (taken < 1 || now() < end); ++taken)
    for (int i = 0; i <= count; ++i) {
      const prepared *first = i < count ? &calls[i] : calls;
      time_rounds(first, i < count ? 1 : count, 1);
      samples[i][taken] = time_rounds(first, i < count ? 1 : count, rounds);
    }
  for (int i = 0; i <= count; ++i) {
    qsort(samples[i], taken, sizeof(double), compare);
    printf("%.9g\n", samples[i][taken / 2]);
  }
}

static void print_peak_memory(void) {
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status))
    if (strncmp(line, "VmHWM:", 6) == 0)
      printf("%ld\n", atol(line + 6));
}

int main(int argc, char **argv) {
  prepared calls[MAX_MODELS];
  if (argc == 3 && strcmp(argv[1], "first") == 0) {
    calls[0] = prepare(argv[2]);
    time_rounds(calls, 1, 1);
    print_peak_memory();
    return 0;
  }
  if (argc < 4 || argc > 3 + MAX_MODELS)
    return 2;
  for (int i = 3; i < argc; ++i)
    calls[i - 3] = prepare(argv[i]);
  take_turns(calls, argc - 3, atof(argv[2]));
  return 0;
}
