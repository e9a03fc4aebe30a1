#include "LayoutChoices.h"

namespace opweave {
namespace {

using namespace weave;

/// Outermost first, and without the axes of size 1, whose place does not matter.
std::vector<int64_t> longAxes(const Layout &layout, const Shape &shape) {
  std::vector<int64_t> axes = layout.order(std::ssize(shape));
  for (const Layout::Block &block : layout.blocks())
    axes.push_back(block.axis);
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  return axes;
}

bool moves(const Access &access, const Dim &variable) {
  return llvm::any_of(access.index, [&](const Dim &position) { return position.uses(variable); });
}

} // namespace

Layout preferredLayout(const KernelLoop &loop, const Dim &innermost, const Access &access) {
  // An axis goes as far in as the innermost variable that it uses. Reductions run just outside
  // the lanes.
  auto depthOf = [&](int64_t axis) -> int64_t {
    const Dim &position = access.index[axis];
    int64_t count = std::ssize(loop.variables);
    if (position.uses(innermost))
      return count + 1;
    for (int64_t i = count; i-- > 0;)
      if (position.uses(loop.variables[i]))
        return i;
    return position.isConstant() ? -1 : count;
  };
  const Shape &shape = shapeOf(access.value);
  std::vector<int64_t> order = identityOrder(std::ssize(shape));
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(depthOf(axis), axis); });
  for (const Layout &usual : {Layout(), Layout::channelsLast(std::ssize(shape))})
    if (longAxes(usual, shape) == longAxes(Layout(order), shape))
      return usual;
  return Layout(order);
}

bool LayoutChoices::offer(mlir::Value value, const Layout &layout) {
  Entry &entry = entries[value];
  if (entry.isPinned || llvm::is_contained(entry.layouts, layout))
    return false;
  entry.layouts.push_back(layout);
  return true;
}

bool LayoutChoices::hasInnermostOf(const Layout &layout, mlir::Value value) {
  std::vector<int64_t> wanted = longAxes(layout, shapeOf(value));
  return wanted.empty() || llvm::any_of(of(value), [&](const Layout &choice) {
           return longAxes(choice, shapeOf(value)).back() == wanted.back();
         });
}

bool LayoutChoices::isFavoured(const KernelLoop &loop, const Dim &innermost) {
  return llvm::any_of(loop.accesses, [&](const Access &access) {
    return moves(access, innermost) &&
           hasInnermostOf(preferredLayout(loop, innermost, access), access.value);
  });
}

void LayoutChoices::spreadThrough(std::vector<KernelLoop> &loops) {
  auto spread = [&](const KernelLoop &loop) {
    bool isFixed = loop.innermostChoices.size() == 1, grows = false;
    for (const Dim &innermost : loop.innermostChoices)
      if (isFixed || isFavoured(loop, innermost))
        for (const Access &access : loop.accesses)
          if (Layout layout = preferredLayout(loop, innermost, access);
              moves(access, innermost) && (isFixed || !hasInnermostOf(layout, access.value)))
            grows |= offer(access.value, layout);
    return grows;
  };
  while (llvm::count_if(loops, spread) > 0 && llvm::count_if(llvm::reverse(loops), spread) > 0) {
  }
  for (KernelLoop &loop : loops) {
    std::vector<Dim> favoured;
    llvm::copy_if(loop.innermostChoices, std::back_inserter(favoured),
                  [&](const Dim &innermost) { return isFavoured(loop, innermost); });
    if (!favoured.empty())
      loop.innermostChoices = favoured;
  }
}

} // namespace opweave
