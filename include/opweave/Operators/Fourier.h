#pragma once

#include "opweave/Operators/Library.h"

namespace opweave::ops {

struct Complex {
  Tensor real, imaginary;
};

/// The discrete Fourier transform along the last axis. It takes
/// n log n steps for any length. The inverse divides by the length.
Complex fourier(Complex x, bool isInverse);
/// One stage of a fast transform. Each `radix` neighbouring transforms of `length`, those of the
/// interleaved parts of a signal, become the transform of that signal.
Complex joinTransforms(Complex x, int64_t radix, int64_t length);

} // namespace opweave::ops
