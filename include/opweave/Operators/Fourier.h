#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

struct Complex {
  Tensor real, imaginary;
};

/// The discrete Fourier transform along the last axis. It takes
/// n log n steps for any length. The inverse divides by the length.
Complex fourier(Complex x, bool isInverse);

} // namespace opweave::ops
