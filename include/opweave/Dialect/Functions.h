#pragma once

#include "opweave/Dialect/WeaveTypes.h"
#include "opweave/Support/HostTensor.h"

namespace opweave::weave {

/// The type rule of an elementwise function.
struct FunctionInfo {
  /// Only `Stored` includes float16 and the encoded types. `Bits` are integers and bool.
  enum class Domain : uint8_t { Stored, Any, Numbers, Floats, Integers, Bits, Int32 };
  enum class Result : uint8_t { LikeOperands, Bool, Chosen };

  size_t arity;
  Domain domain;
  Result result = Result::LikeOperands;

  bool accepts(ElementType type) const;
};

const FunctionInfo &infoOf(Function function);

/// The scalar that leaves others unchanged under `function`. Throws if it cannot reduce.
HostTensor identityOf(Function function, ElementType type);

} // namespace opweave::weave
