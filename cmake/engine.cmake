# dusknet::engine: Network and the pooling functions. It links only Highway; fmt and JSON are used as headers.

dusknet_add_objects(dusknet_engine_objects SOURCES src/engine/*.cpp QUICK_FOLDERS api formats layers)
target_compile_definitions(dusknet_engine_objects PRIVATE DUSKNET_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86|AMD64|amd64|i.86)")
  # These would add build time but no speed. Every later form of AVX-512 has a lower bit than the first.
  target_compile_definitions(dusknet_engine_objects PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|(HWY_AVX3-1))")
else()
  # Every 64-bit Arm has NEON, and choosing it at run time would ask for AES too. SVE's vectors cannot be held in arrays.
  target_compile_definitions(dusknet_engine_objects PRIVATE HWY_COMPILE_ONLY_STATIC
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Scheduling before registers are given out hoists a tile's six broadcasts, and then its sums no longer fit in 32.
  target_compile_options(dusknet_engine_objects PRIVATE -fno-schedule-insns)
endif()

# Kernels include themselves once for each instruction set, and a library's own code stays apart from ours.
file(GLOB lone_sources src/engine/kernels/*.cpp src/engine/kernels/cpu/*.cpp src/engine/core/error.cpp
     src/*/*/platform/windows.cpp)
set_source_files_properties(${lone_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A square root that need not set errno can be vectorised. Results are the same.
set_source_files_properties(src/engine/kernels/backend.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(src/engine/core/error.cpp PROPERTIES COMPILE_OPTIONS "${dusknet_quick_to_compile}")

set(dusknet_engine_libraries ${DUSKNET_HWY_LIBRARY} Threads::Threads)
file(GLOB dusknet_cuda_sources CONFIGURE_DEPENDS src/engine/kernels/cuda/*.cu)
if(DUSKNET_CUDA)
  include(cmake/cuda.cmake)
else()
  add_library(dusknet_device OBJECT src/engine/kernels/cuda/absent.cpp)
  dusknet_use_internals(dusknet_device)
endif()
set(dusknet_objects $<TARGET_OBJECTS:dusknet_engine_objects> $<TARGET_OBJECTS:dusknet_device>)
dusknet_add_library(dusknet_engine engine OBJECTS ${dusknet_objects} LINKS ${dusknet_engine_libraries})
