#include "opweave/Dialect/Functions.h"

#include "opweave/Support/Error.h"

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
    /*atan*/ {1, Floats},
    /*floor*/ {1, Floats},
    /*ceil*/ {1, Floats},
    /*round*/ {1, Floats},
    /*equal*/ {2, Any, Bool},
    /*less*/ {2, Numbers, Bool},
    /*lessequal*/ {2, Numbers, Bool},
    /*and*/ {2, Bits},
    /*or*/ {2, Bits},
    /*xor*/ {2, Bits},
    /*shiftleft*/ {2, Integers},
    /*shiftright*/ {2, Integers},
    /*bitcount*/ {1, Integers},
    /*mulhigh*/ {2, Int32},
    /*select*/ {3, Stored},
    /*cast*/ {1, Stored, Chosen},
    /*bitcast*/ {1, Stored, Chosen},
}};

} // namespace

bool FunctionInfo::accepts(ElementType type) const {
  if (domain == Stored || type == kFloat16 || type.isEncoded())
    return domain == Stored;
  return domain == Any || (domain == Numbers && !type.isBool()) ||
         (domain == Floats && type.isFloat()) || (domain == Integers && type.isInteger()) ||
         (domain == Bits && !type.isFloat()) || (domain == Int32 && type == kInt32);
}

const FunctionInfo &infoOf(Function function) { return kFunctions[static_cast<size_t>(function)]; }

HostTensor identityOf(Function function, ElementType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!infoOf(function).accepts(type))
    fail("{} does not take {}", stringifyFunction(function).str(), type.name);
  if (function == Function::Add || function == Function::Mul)
    return HostTensor::scalar(type, function == Function::Mul);
  if (function != Function::Min && function != Function::Max)
    fail("only add, mul, min and max can reduce");
  return HostTensor::scalar(type, function == Function::Max ? -kInfinity
                                  : type.isBool()           ? 1
                                                            : kInfinity);
}

} // namespace opweave::weave
