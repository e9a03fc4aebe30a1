// Only for the shared library's private copy of libstdc++, whose own handler would bring in 45 KB
// to print an exception's type. No exception gets that far: the C boundary catches them all.
#include <cstdlib>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): libstdc++'s names.
namespace __gnu_cxx {
void __verbose_terminate_handler() { std::abort(); }
} // namespace __gnu_cxx
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
