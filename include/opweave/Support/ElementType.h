#pragma once

#include "opweave/tensor.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace opweave {

/// An element type as a plain value. Header-only, because the runtime uses it too.
struct ElementType {
  /// NumPy's letters. An `Encoded` type is one that NumPy and most hardware lack. Kernels only move
  /// its bits, and a cast is arithmetic on them.
  enum class Kind : char { Float = 'f', Signed = 'i', Unsigned = 'u', Bool = 'b', Encoded = 'V' };

  opweave_type code;
  std::string_view name;
  Kind kind;
  int64_t bytes;

  constexpr bool isFloat() const { return kind == Kind::Float; }
  constexpr bool isSigned() const { return kind == Kind::Signed; }
  constexpr bool isBool() const { return kind == Kind::Bool; }
  constexpr bool isEncoded() const { return kind == Kind::Encoded; }
  constexpr bool isInteger() const { return isSigned() || kind == Kind::Unsigned; }
  constexpr bool operator==(const ElementType &other) const { return code == other.code; }
};

inline constexpr std::array<ElementType, 25> kElementTypes{{
    {OPWEAVE_FLOAT16, "float16", ElementType::Kind::Float, 2},
    {OPWEAVE_FLOAT32, "float32", ElementType::Kind::Float, 4},
    {OPWEAVE_FLOAT64, "float64", ElementType::Kind::Float, 8},
    {OPWEAVE_INT8, "int8", ElementType::Kind::Signed, 1},
    {OPWEAVE_INT16, "int16", ElementType::Kind::Signed, 2},
    {OPWEAVE_INT32, "int32", ElementType::Kind::Signed, 4},
    {OPWEAVE_INT64, "int64", ElementType::Kind::Signed, 8},
    {OPWEAVE_UINT8, "uint8", ElementType::Kind::Unsigned, 1},
    {OPWEAVE_UINT16, "uint16", ElementType::Kind::Unsigned, 2},
    {OPWEAVE_UINT32, "uint32", ElementType::Kind::Unsigned, 4},
    {OPWEAVE_UINT64, "uint64", ElementType::Kind::Unsigned, 8},
    {OPWEAVE_BOOL, "bool", ElementType::Kind::Bool, 1},
    {OPWEAVE_BFLOAT16, "bfloat16", ElementType::Kind::Encoded, 2},
    {OPWEAVE_FLOAT8E4M3FN, "float8e4m3fn", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT8E4M3FNUZ, "float8e4m3fnuz", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT8E5M2, "float8e5m2", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT8E5M2FNUZ, "float8e5m2fnuz", ElementType::Kind::Encoded, 1},
    {OPWEAVE_UINT4, "uint4", ElementType::Kind::Encoded, 1},
    {OPWEAVE_INT4, "int4", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT4E2M1, "float4e2m1", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT8E8M0, "float8e8m0", ElementType::Kind::Encoded, 1},
    {OPWEAVE_UINT2, "uint2", ElementType::Kind::Encoded, 1},
    {OPWEAVE_INT2, "int2", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT6E2M3, "float6e2m3", ElementType::Kind::Encoded, 1},
    {OPWEAVE_FLOAT6E3M2, "float6e3m2", ElementType::Kind::Encoded, 1},
}};

constexpr std::optional<ElementType> findElementType(int64_t code) {
  for (const ElementType &type : kElementTypes)
    if (type.code == code)
      return type;
  return std::nullopt;
}

constexpr std::optional<ElementType> findElementType(ElementType::Kind kind, int64_t bytes) {
  for (const ElementType &type : kElementTypes)
    if (type.kind == kind && type.bytes == bytes)
      return type;
  return std::nullopt;
}

constexpr std::optional<ElementType> findElementType(std::string_view name) {
  for (const ElementType &type : kElementTypes)
    if (type.name == name)
      return type;
  return std::nullopt;
}

/// These two are only for storage: they can be moved and cast, and arithmetic is done in float32.
inline constexpr ElementType kFloat16 = findElementType(OPWEAVE_FLOAT16).value();
inline constexpr ElementType kBFloat16 = findElementType(OPWEAVE_BFLOAT16).value();
inline constexpr ElementType kFloat32 = findElementType(OPWEAVE_FLOAT32).value();
inline constexpr ElementType kFloat64 = findElementType(OPWEAVE_FLOAT64).value();
inline constexpr ElementType kInt64 = findElementType(OPWEAVE_INT64).value();
inline constexpr ElementType kInt32 = findElementType(OPWEAVE_INT32).value();
inline constexpr ElementType kInt16 = findElementType(OPWEAVE_INT16).value();
inline constexpr ElementType kInt8 = findElementType(OPWEAVE_INT8).value();
inline constexpr ElementType kUInt8 = findElementType(OPWEAVE_UINT8).value();
inline constexpr ElementType kUInt16 = findElementType(OPWEAVE_UINT16).value();
inline constexpr ElementType kUInt32 = findElementType(OPWEAVE_UINT32).value();
inline constexpr ElementType kUInt64 = findElementType(OPWEAVE_UINT64).value();
inline constexpr ElementType kBool = findElementType(OPWEAVE_BOOL).value();

/// Calls `visitor` with a zero of the C++ type that stores `type`, or an encoded one's bits.
template <typename Visitor>
auto visitStorageType(ElementType type, Visitor &&visitor) {
  switch (type.code) {
  case OPWEAVE_FLOAT16:
    return visitor(_Float16{});
  case OPWEAVE_FLOAT32:
    return visitor(float{});
  case OPWEAVE_FLOAT64:
    return visitor(double{});
  case OPWEAVE_INT8:
    return visitor(int8_t{});
  case OPWEAVE_INT16:
    return visitor(int16_t{});
  case OPWEAVE_INT32:
    return visitor(int32_t{});
  case OPWEAVE_INT64:
    return visitor(int64_t{});
  case OPWEAVE_UINT16:
  case OPWEAVE_BFLOAT16:
    return visitor(uint16_t{});
  case OPWEAVE_UINT32:
    return visitor(uint32_t{});
  case OPWEAVE_UINT64:
    return visitor(uint64_t{});
  default:
    return visitor(uint8_t{});
  }
}

} // namespace opweave
