#include "opweave/Dialect/Functions.h"

#include "opweave/Support/Error.h"

#include <cstring>

namespace opweave::weave {
namespace {

using enum FunctionInfo::Domain;
using enum FunctionInfo::Result;

constexpr std::array<FunctionInfo, getMaxEnumValForFunction() + 1> kFunctions{{
    /*add*/ {2, Numbers},
    /*sub*/ {2, Numbers},
    /*mul*/ {2, Numbers},
    /*div*/ {2, Numbers},
    /*rem*/ {2, Numbers},
    /*min*/ {2, Any},
    /*max*/ {2, Any},
    /*pow*/ {2, Floats},
    /*neg*/ {1, Numbers},
    /*abs*/ {1, Numbers},
    /*sqrt*/ {1, Floats},
    /*exp*/ {1, Floats},
    /*log*/ {1, Floats},
    /*tanh*/ {1, Floats},
    /*erf*/ {1, Floats},
    /*sin*/ {1, Floats},
    /*cos*/ {1, Floats},
    /*floor*/ {1, Floats},
    /*ceil*/ {1, Floats},
    /*round*/ {1, Floats},
    /*equal*/ {2, Any, Bool},
    /*less*/ {2, Numbers, Bool},
    /*lessequal*/ {2, Numbers, Bool},
    /*and*/ {2, Bools},
    /*or*/ {2, Bools},
    /*xor*/ {2, Bools},
    /*select*/ {3, Any},
    /*cast*/ {1, Any, Chosen},
}};

} // namespace

bool FunctionInfo::accepts(ElementType type) const {
  return domain == Any || (domain == Numbers && !type.isBool()) ||
         (domain == Floats && type.isFloat()) || (domain == Bools && type.isBool());
}

const FunctionInfo &infoOf(Function function) { return kFunctions[static_cast<size_t>(function)]; }

HostTensor identityOf(Function function, ElementType type) {
  HostTensor identity(type, {});
  visitStorageType(type, [&]<typename T>(T value) {
    using Limits = std::numeric_limits<T>;
    if (function == Function::Mul || (function == Function::Min && type.isBool()))
      value = 1;
    else if (function == Function::Min)
      value = Limits::has_infinity ? Limits::infinity() : Limits::max();
    else if (function == Function::Max)
      value = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    else if (function != Function::Add)
      fail("only add, mul, min and max can reduce");
    std::memcpy(identity.data(), &value, sizeof value);
  });
  return identity;
}

} // namespace opweave::weave
