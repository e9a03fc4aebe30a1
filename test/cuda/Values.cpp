#include "Values.h"

#include <bit>
#include <cmath>
#include <map>

namespace opweave::simulator {

std::optional<Type> Type::named(const std::string &name) {
  static const std::map<std::string, Type> types = [] {
    std::map<std::string, Type> all{
        {"pred", {'p', 1}}, {"bf16", {'h', 16}}, {"f16x2", {'f', 16, 2}}, {"bf16x2", {'h', 16, 2}}};
    for (char kind : {'b', 'u', 's', 'f'})
      for (int bits = kind == 'f' ? 16 : 8; bits <= 64; bits *= 2)
        all[kind + std::to_string(bits)] = {kind, bits};
    return all;
  }();
  auto found = types.find(name);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

double Type::decode(uint64_t value) const {
  if (bits == 64)
    return std::bit_cast<double>(value);
  if (bits == 16 && kind == 'f')
    return std::bit_cast<_Float16>(static_cast<uint16_t>(value));
  return std::bit_cast<float>(static_cast<uint32_t>(value << (32 - bits)));
}

uint64_t Type::encode(double value) const {
  if (bits == 64)
    return std::bit_cast<uint64_t>(value);
  // A GPU keeps neither the sign nor the payload of a NaN that it computes.
  if (std::isnan(value))
    return (uint64_t{1} << (bits - 1)) - 1;
  if (bits == 16 && kind == 'f')
    return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
  return bits == 32 ? single : (single + 0x7fff + (single >> 16 & 1)) >> 16;
}

} // namespace opweave::simulator
