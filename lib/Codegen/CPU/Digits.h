#pragma once

#include "opweave/Codegen/Nests.h"

namespace opweave::cpu {

using codegen::NestPlanner;

/// The axes of a map's result, split wherever an access divides them, as a blocked layout or a
/// reshape does. Each access then steps evenly along each digit.
class Digits {
public:
  explicit Digits(NestPlanner &planner);

  const Shape &extents() const { return sizes; }
  bool splitsAnAxis() const { return sizes.size() > shape.size(); }
  Index resultIndex(const Index &digits) const;
  /// Under which `digits` is inside the result: an axis's last block may reach past its end.
  std::vector<Dim> bounds(const Index &digits) const;

private:
  bool splitOne(NestPlanner &planner);

  struct Place {
    int64_t axis, weight;
  };
  Shape shape, sizes;
  /// The first ones are the leading digit of each axis.
  std::vector<Place> places;
};

} // namespace opweave::cpu
