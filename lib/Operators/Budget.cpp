#include "opweave/Operators/Budget.h"

#include "opweave/Operators/ControlFlow.h"
#include "opweave/Support/Limits.h"

#include <utility>

namespace opweave::ops {
namespace {

thread_local Budget *current = nullptr;

} // namespace

Budget::Budget(int64_t nodeCount)
    : limit(limits::kOps + limits::kOpsPerNode * nodeCount), outer(std::exchange(current, this)) {}

Budget::~Budget() { current = outer; }

void Budget::spend(int64_t ops) {
  if (!current)
    return;
  current->spent += ops;
  if (current->isSpent())
    throw Unsupported(
        fmt::format("the model expands to more than {} operations, which is the limit "
                    "for one of its size; nest fewer loops or definitions",
                    current->limit));
}

bool Budget::isAmple() { return !current || current->spent < current->limit / 2; }

} // namespace opweave::ops
