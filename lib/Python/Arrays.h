#pragma once

#include "Errors.h"

#include <span>

/// Between NumPy's arrays and the C API's tensors. Only Arrays.cpp uses NumPy's C API.
namespace opweave::python {

void importNumPy();

nb::object dtypeOf(opweave_type type);

/// Whether kernels can read `value` in place: it is a dense, aligned array of `dtype`.
bool isReadable(nb::handle value, nb::handle dtype);
/// `array` is readable, and must outlive the view.
opweave_tensor viewOf(nb::handle array, opweave_type type);

/// An array that shares the memory of a DLPack tensor, or None if that is not in host memory.
nb::object arrayOfDlpack(nb::handle tensor);
/// An array that owns a copy of `tensor`. Other threads run while a large one is copied.
nb::object copyOf(const opweave_tensor &tensor, nb::handle dtype);
/// `array` is dense.
void copyInto(void *target, nb::handle array);

} // namespace opweave::python
