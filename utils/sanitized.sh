# The build with AddressSanitizer and UndefinedBehaviorSanitizer, for utils/check and utils/fuzz.
sanitized=$PWD/build/sanitized

# LLVM, MLIR and protobuf are not instrumented, and would use memory that our copies of their
# inline code have poisoned. A tensor that cannot be allocated is an error like any other.
export ASAN_OPTIONS=allow_user_poisoning=0:detect_container_overflow=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1

build_sanitized() {
  [[ -f $sanitized/build.ninja ]] ||
    cmake -S . -B "$sanitized" -G Ninja -DCMAKE_C_COMPILER=clang-22 \
      -DCMAKE_CXX_COMPILER=clang++-22 -DOPWEAVE_SANITIZE=ON
  cmake --build "$sanitized" --target "$@"
}
