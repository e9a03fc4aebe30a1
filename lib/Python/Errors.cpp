#include "Errors.h"

namespace opweave::python {
namespace {

constexpr const char *kCauseKey = "opweave.cause";

const char *exceptionFor(opweave_status status) {
  switch (status) {
  case OPWEAVE_BAD_ARTIFACT:
  case OPWEAVE_UNSUPPORTED_CPU:
    return "ArtifactError";
  case OPWEAVE_BAD_ARGUMENT:
    return "InputError";
  case OPWEAVE_OUT_OF_MEMORY:
    return "OutOfMemoryError";
  case OPWEAVE_NO_DEVICE:
  case OPWEAVE_DEVICE_FAILED:
    return "DeviceError";
  case OPWEAVE_OPERATOR_FAILED:
    return "OperatorError";
  default:
    return "Error";
  }
}

[[noreturn]] void raiseObject(nb::handle exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

} // namespace

nb::str decode(std::string_view text) {
  PyObject *decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (!decoded)
    throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void keepCause(nb::handle exception) noexcept {
  PyDict_SetItemString(PyThreadState_GetDict(), kCauseKey, exception.ptr());
}

nb::object takeCause() {
  nb::object cause = nb::handle(PyThreadState_GetDict()).attr("pop")(kCauseKey, nb::none());
  if (!cause.is_none() && !PyErr_GivenExceptionMatches(cause.ptr(), PyExc_Exception))
    raiseObject(cause);
  return cause;
}

void raise(const char *type, std::string_view message) {
  nb::object exception = nb::module_::import_("opweave._errors").attr(type)(decode(message));
  if (nb::object cause = takeCause(); !cause.is_none())
    exception.attr("__cause__") = cause;
  raiseObject(exception);
}

void raise(opweave_status status, std::string_view message) {
  raise(exceptionFor(status), message);
}

} // namespace opweave::python
