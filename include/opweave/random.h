/* The part of the C API that controls a model's random operators. */
#ifndef OPWEAVE_RANDOM_H
#define OPWEAVE_RANDOM_H

#include "opweave/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each run of a context draws new numbers. A node with a seed of its own draws the same series in
 * every context, and the others follow the context's seed, which starts as the system's entropy.
 * This sets that seed, and takes both kinds back to their first run. */
OPWEAVE_API opweave_status opweave_context_set_seed(opweave_context *context, uint32_t seed);

#ifdef __cplusplus
}
#endif

#endif
