#pragma once

#include "opweave/runtime.h"

#include <stdexcept>
#include <string>

namespace opweave::runtime {

/// Becomes a status and a message at the C boundary.
class Failure : public std::runtime_error {
public:
  Failure(opweave_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  opweave_status status;
};

[[noreturn]] inline void refuseArgument(const std::string &why) {
  throw Failure(OPWEAVE_BAD_ARGUMENT, why);
}

} // namespace opweave::runtime
