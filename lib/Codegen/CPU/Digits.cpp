#include "Digits.h"

namespace opweave::cpu {
namespace {

using namespace weave;

/// The constant by which `offset` divides `variable`, if it does.
std::optional<int64_t> divisorOf(const Dim &variable, const Dim &offset) {
  for (const Dim::Term &term : offset.terms())
    for (const Dim::AtomRef &atom : term.factors)
      if (atom->kind == Dim::Kind::FloorDiv && atom->lhs == variable && atom->rhs.isConstant())
        return atom->rhs.constant();
  return std::nullopt;
}

} // namespace

Digits::Digits(NestPlanner &planner) : shape(planner.result.getShape()), sizes(shape) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    places.push_back({axis, 1});
  while (splitOne(planner)) {
  }
}

bool Digits::splitOne(NestPlanner &planner) {
  Index digits = planner.probes.next(sizes), index = resultIndex(digits);
  std::vector<Dim> offsets{planner.result.getOffset(index)};
  for (const Read &read : traceReads(planner.root, index, planner.probes))
    if (llvm::isa<mlir::BlockArgument>(read.value))
      offsets.push_back(typeOf(read.value).getOffset(read.index));
  for (const Dim &offset : offsets)
    for (size_t digit = 0; digit < digits.size(); ++digit) {
      std::optional<int64_t> block = divisorOf(digits[digit], offset);
      // Only a leading digit can leave a tail. Another's would overlap the next block.
      if (!block || (digit >= shape.size() && mod(sizes[digit], *block) != 0))
        continue;
      places.push_back(places[digit]);
      sizes.emplace_back(*block);
      places[digit].weight *= *block;
      sizes[digit] = ceilDiv(sizes[digit], *block);
      return true;
    }
  return false;
}

Index Digits::resultIndex(const Index &digits) const {
  Index index(shape.size());
  for (auto [place, digit] : llvm::zip(places, digits))
    index[place.axis] = index[place.axis] + digit * place.weight;
  return index;
}

std::vector<Dim> Digits::bounds(const Index &digits) const {
  Index index = resultIndex(digits);
  std::vector<Dim> conditions;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (sizes[axis] * places[axis].weight != shape[axis])
      conditions.push_back(shape[axis] - 1 - index[axis]);
  return conditions;
}

} // namespace opweave::cpu
