#pragma once

#include <array>

/// Symbols that are no sizes: through them, random operators learn which run they are part of.
/// Both are below 2^32, and an artifact lists only those that it reads.
namespace opweave::artifact {

/// Counts the runs of a context, from 0.
inline constexpr const char *kRunSymbol = "_run";
inline constexpr const char *kSeedSymbol = "_seed";
inline constexpr std::array kRandomSymbols{kRunSymbol, kSeedSymbol};

} // namespace opweave::artifact
