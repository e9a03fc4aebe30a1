#pragma once

#include "KernelLoops.h"

#include "llvm/ADT/MapVector.h"

namespace opweave {

/// The layout that `access` walks best when `innermost` is the innermost variable of `loop`.
Layout preferredLayout(const KernelLoop &loop, const Dim &innermost, const Access &access);

/// The layouts worth weighing for each value. The first is row-major unless the value is pinned.
class LayoutChoices {
public:
  void pin(mlir::Value value, const Layout &layout) { entries[value] = {{layout}, true}; }
  /// Returns whether that is a new choice.
  bool offer(mlir::Value value, const Layout &layout);
  /// Offers what loops with a fixed innermost variable prefer, and lets that spread through the
  /// others. Those keep only the innermost variables that some choice favours.
  void spreadThrough(std::vector<KernelLoop> &loops);

  const std::vector<Layout> &of(mlir::Value value) { return entries[value].layouts; }

private:
  struct Entry {
    std::vector<Layout> layouts{Layout()};
    bool isPinned = false;
  };

  bool hasInnermostOf(const Layout &layout, mlir::Value value);
  bool isFavoured(const KernelLoop &loop, const Dim &innermost);

  llvm::MapVector<mlir::Value, Entry> entries;
};

} // namespace opweave
