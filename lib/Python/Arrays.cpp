#include "Arrays.h"

#include "opweave/Support/ElementType.h"

#include <nanobind/ndarray.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>
#include <memory>
#include <vector>

namespace opweave::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>);

/// A smaller copy takes less time than handing over the GIL may.
constexpr size_t kLargeCopyBytes = size_t{256} << 10;

PyArrayObject *asArray(nb::handle array) { return reinterpret_cast<PyArrayObject *>(array.ptr()); }
PyArray_Descr *asDescr(nb::handle dtype) { return reinterpret_cast<PyArray_Descr *>(dtype.ptr()); }

/// With no `data`, the array has memory of its own.
nb::object makeArray(nb::handle dtype, std::span<const int64_t> shape,
                     const int64_t *strides = nullptr, const void *data = nullptr) {
  PyObject *array =
      PyArray_NewFromDescr(&PyArray_Type, asDescr(dtype.inc_ref()), static_cast<int>(shape.size()),
                           shape.data(), strides, const_cast<void *>(data), 0, nullptr);
  if (!array)
    throw nb::python_error();
  return nb::steal(array);
}

void copyBytes(void *target, const void *source, size_t bytes) {
  std::optional<nb::gil_scoped_release> unlocked;
  if (bytes >= kLargeCopyBytes)
    unlocked.emplace();
  if (bytes > 0)
    std::memcpy(target, source, bytes);
}

nb::object arraysModule() { return nb::module_::import_("opweave._arrays"); }

} // namespace

void importNumPy() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
}

nb::object dtypeOf(opweave_type type) {
  return arraysModule().attr("dtype_named")(decode(findElementType(type).value().name));
}

bool isReadable(nb::handle value, nb::handle dtype) {
  if (!PyArray_Check(value.ptr()) || !PyArray_ISCARRAY_RO(asArray(value)))
    return false;
  PyArray_Descr *given = PyArray_DESCR(asArray(value));
  return given == asDescr(dtype) || PyArray_EquivTypes(given, asDescr(dtype));
}

opweave_tensor viewOf(nb::handle array, opweave_type type) {
  return {type, static_cast<size_t>(PyArray_NDIM(asArray(array))), PyArray_DIMS(asArray(array)),
          PyArray_DATA(asArray(array))};
}

nb::object arrayOfDlpack(nb::handle tensor) {
  using Imported = nb::ndarray<nb::ro>;
  auto imported = std::make_unique<Imported>();
  if (!nb::try_cast(tensor, *imported, /*convert=*/false) ||
      (imported->device_type() != nb::device::cpu::value &&
       imported->device_type() != nb::device::cuda_host::value))
    return nb::none();
  nb::dlpack::dtype element = imported->dtype();
  nb::object dtype =
      arraysModule().attr("dtype_of_dlpack")(element.code, element.bits, element.lanes);
  std::vector<int64_t> strides;
  strides.reserve(imported->ndim());
  for (size_t axis = 0; axis < imported->ndim(); ++axis)
    strides.push_back(imported->stride(axis) * static_cast<int64_t>(imported->itemsize()));
  nb::object array =
      makeArray(dtype, {imported->shape_ptr(), imported->ndim()}, strides.data(), imported->data());
  nb::capsule owner(imported.release(),
                    [](void *held) noexcept { delete static_cast<Imported *>(held); });
  // An empty tensor may have no data, and then the array has allocated its own.
  if (!PyArray_CHKFLAGS(asArray(array), NPY_ARRAY_OWNDATA))
    PyArray_SetBaseObject(asArray(array), owner.release().ptr());
  return array;
}

nb::object copyOf(const opweave_tensor &tensor, nb::handle dtype) {
  nb::object array = makeArray(dtype, {tensor.shape, tensor.rank});
  copyBytes(PyArray_DATA(asArray(array)), tensor.data, PyArray_NBYTES(asArray(array)));
  return array;
}

void copyInto(void *target, nb::handle array) {
  copyBytes(target, PyArray_DATA(asArray(array)), PyArray_NBYTES(asArray(array)));
}

} // namespace opweave::python
