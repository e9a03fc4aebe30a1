#include "Errors.h"

namespace opweave::python {
namespace {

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
  default:
    return "Error";
  }
}

} // namespace

nb::str decode(std::string_view text) {
  PyObject *decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (!decoded)
    throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void raise(const char *type, std::string_view message) {
  nb::object exception = nb::module_::import_("opweave._errors").attr(type);
  PyErr_SetObject(exception.ptr(), decode(message).ptr());
  throw nb::python_error();
}

void raise(opweave_status status, std::string_view message) {
  raise(exceptionFor(status), message);
}

} // namespace opweave::python
