#pragma once

#include "opweave/runtime.h"

#include <nanobind/nanobind.h>

#include <string>

/// Everything in this namespace needs the GIL, unless it says otherwise.
namespace opweave::python {

namespace nb = nanobind;

/// Names and messages come from model files, so they need not be valid UTF-8.
nb::str decode(std::string_view text);

/// Keeps an operator's exception, which cannot pass through C, for this thread's next `raise`.
void keepCause(nb::handle exception) noexcept;
/// Returns that exception, or None, and forgets it. One such as KeyboardInterrupt is raised
/// instead.
nb::object takeCause();

/// `type` names a class of `opweave._errors`.
[[noreturn]] void raise(const char *type, std::string_view message);
[[noreturn]] void raise(opweave_status status, std::string_view message);

/// Raises the calling thread's last failure, unless `status` is OPWEAVE_OK.
inline void check(opweave_status status) {
  if (status != OPWEAVE_OK)
    raise(status, opweave_last_error());
}

} // namespace opweave::python
