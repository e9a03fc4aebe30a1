// Compiles only if the runtime's declarations of CUDA agree with the toolkit's cuda.h.
#include "../../../lib/Runtime/Cuda/Driver.h"

#include <cuda.h>

#include <string_view>
#include <type_traits>

namespace opweave::runtime::cuda {
namespace {

/// Whether the two are passed alike. Our enums are ints, and our handles have names of their own.
template <typename Ours, typename Theirs>
constexpr bool agree() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return agree<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  else
    return std::is_same_v<Ours, Theirs> || (std::is_class_v<Ours> && std::is_class_v<Theirs>);
}

template <typename... Ours, typename... Theirs>
constexpr bool agree(Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return (agree<Ours, Theirs>() && ...);
}

#define OPWEAVE_CHECK(name, theirs, value) static_assert((name) == (theirs));
OPWEAVE_CUDA_CONSTANTS(OPWEAVE_CHECK)
#undef OPWEAVE_CHECK

// cuda.h renames a function that has a newer version, and that is the one to look up. The exception
// keeps drivers before CUDA 12.8 working: both of its versions take the same parameters.
#define OPWEAVE_SPELL(symbol) #symbol
#define OPWEAVE_CHECK(name, symbol, ...)                                                           \
  static_assert(agree(decltype(Driver::name){}, &(symbol)));                                       \
  static_assert(std::string_view(#symbol) == OPWEAVE_SPELL(symbol) ||                              \
                std::string_view(#symbol) == "cuEventElapsedTime");
OPWEAVE_CUDA_FUNCTIONS(OPWEAVE_CHECK)

} // namespace
} // namespace opweave::runtime::cuda
