# The runtime is shared, so that Python can preload it. Coverage lets the same build serve fuzzers.
set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function)
add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer
                    -gline-tables-only -D_GLIBCXX_ASSERTIONS)
string(APPEND CMAKE_CXX_FLAGS_RELEASE " -O1")
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
                        -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
                OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET sanitizer_runtime PARENT_PATH sanitizer_folder)
add_link_options(${sanitizers} -shared-libsan LINKER:-rpath,${sanitizer_folder})
