#pragma once

#include "opweave/Codegen/KernelBuilder.h"

namespace opweave::codegen {

/// A softmax over scores that arrive in blocks. For each block: `see` all its scores, `rescale`,
/// and `weigh` them.
class OnlineSoftmax {
public:
  /// `type` is float32, or a vector of it with a row in each lane.
  OnlineSoftmax(KernelBuilder &builder, mlir::Type type);

  void see(mlir::Value score) const;
  /// Moves on to the new maximum. Returns the factor for all that earlier weights have added to.
  mlir::Value rescale();
  mlir::Value weigh(mlir::Value score) const;

  Register maximum, sum;

private:
  KernelBuilder &b;
  Register earlierMaximum;
  mlir::Value shift;
};

/// Turns a row's weighted totals into means.
class Normalizer {
public:
  /// With `zeroesNan`, a row whose weights would be NaN gives zeros.
  Normalizer(KernelBuilder &builder, mlir::Value sum, const Dim &keys, bool zeroesNan);
  mlir::Value operator()(mlir::Value total) const;

private:
  KernelBuilder &b;
  mlir::Value factor, isKept;
};

} // namespace opweave::codegen
