#pragma once

#include "Lines.h"
#include "Skeletons.h"

namespace opweave::cpu {

/// A few lines of a contraction's input, which a task computes into its stack and reads back while
/// they are in the cache.
class Stage {
public:
  /// Holds what any run of `rows` reads, in `channels` neighbouring channels.
  Stage(KernelContext &kernel, mlir::Operation *contraction, int64_t rows, int64_t channels);

  /// From here on, the input for these rows is stored in the stage and read from it.
  void moveTo(const Dim &firstRow, const Dim &endRow, const Dim &firstChannel);
  /// Computes the lines, in all channels.
  void fill();
  void store(const Index &index, const codegen::Lanes &lanes);

  const Lines lines;
  Dim firstLine, endLine;

private:
  Dim offsetOf(const Index &index) const;

  KernelContext &kernel;
  mlir::Value input, memory;
  int64_t channels, wordLength;
  /// Otherwise each channel of a line is filled as one run, as suits a picture with few channels.
  bool hasLanesOfChannels = true;
  Dim firstChannel;
};

} // namespace opweave::cpu
