# Needs clang, and -fsanitize=fuzzer-no-link among the compiler's flags. scripts/fuzz builds and runs it.
add_executable(dusknet_fuzz fuzz.cpp ${dusknet_objects})
dusknet_use_internals(dusknet_fuzz)
target_compile_definitions(dusknet_fuzz PRIVATE DUSKNET_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(dusknet_fuzz PRIVATE ${dusknet_libraries} -fsanitize=fuzzer)
