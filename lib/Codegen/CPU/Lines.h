#pragma once

#include "opweave/Dialect/Weave.h"

namespace opweave::cpu {

/// The input of a contraction as a list of lines, so that a run of the product's rows reads a run
/// of lines. A line is one row of the input if there are no taps, and otherwise all that shares a
/// position along the first spatial axis.
class Lines {
public:
  /// Empty if a run of rows needs an amount of the input that only the run can tell.
  static std::optional<Lines> of(mlir::Operation *contraction);

  /// Rows count through all batches of a matmul.
  Dim firstFor(const Dim &row) const { return at(row, 0); }
  Dim lastFor(const Dim &row) const { return at(row, span - 1); }
  /// The most lines that any run of `rows` needs.
  int64_t capacityFor(int64_t rows) const;

  /// The input's index for a line, a position within it and a channel, and back.
  Index indexOf(const Dim &line, const Index &position, const Dim &channel) const;
  Dim lineOf(const Index &index) const;
  Index positionOf(const Index &index) const;

  size_t channelAxis;
  /// The axes that number the lines, and the others but the channels.
  Shape outer, inner;
  int64_t rowsPerLine = 1;
  /// Along the lines: the window's step, its extent, and the padding before the first.
  int64_t stride = 1, span = 1, before = 0;

private:
  Dim at(const Dim &row, int64_t tapOffset) const;

  bool hasTaps = false;
  int64_t resultLines = 1;
};

} // namespace opweave::cpu
