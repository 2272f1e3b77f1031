set(CMAKE_UNITY_BUILD ON)  # alone, each file would spend most of its time on the same headers
add_subdirectory(fuzz)

find_path(DUSKNET_DOCTEST doctest/doctest.h)
if(NOT DUSKNET_DOCTEST)
  message(VERBOSE "The tests need doctest: doctest-dev for apt, doctest for Homebrew and conda-forge")
  return()
endif()

function(configure_tests target)
  dusknet_use_internals(${target})
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${DUSKNET_DOCTEST})
  target_compile_options(${target} PRIVATE -O0)  # the time goes in the library; these only need to build quickly
  # Under newer clangs doctest would name cases by their line, which files that are compiled as one can share.
  target_compile_definitions(${target} PRIVATE DOCTEST_COUNTER=__COUNTER__)
  target_compile_definitions(${target} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS DUSKNET_SOURCE="${PROJECT_SOURCE_DIR}"
                             DUSKNET_COMMAND="${PROJECT_BINARY_DIR}/dusknet${CMAKE_EXECUTABLE_SUFFIX}")
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(dusknet_test_support OBJECT ${support_sources})
configure_tests(dusknet_test_support)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The CUDA backend's own sources, compiled as C++ against the stand-in.
set_source_files_properties(${dusknet_cuda_sources} PROPERTIES LANGUAGE CXX)
add_library(dusknet_stand_in OBJECT ${dusknet_cuda_sources} cuda/stand_in/runtime.cpp cuda/stand_in/cublas.cpp
            cuda/stand_in/cublas_lt.cpp)
dusknet_use_internals(dusknet_stand_in)
target_include_directories(dusknet_stand_in PUBLIC cuda/stand_in)
target_compile_definitions(dusknet_stand_in INTERFACE DUSKNET_STAND_IN)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB darknet_sources ../src/fronts/bindings/darknet/*.cpp)
list(FILTER test_sources EXCLUDE REGEX darknet_test)
add_library(dusknet_darknet_test OBJECT bindings/darknet_test.cpp ${darknet_sources})
configure_tests(dusknet_darknet_test)
add_executable(dusknet_tests ${test_sources})
configure_tests(dusknet_tests)
target_link_libraries(dusknet_tests PRIVATE dusknet_test_support dusknet_engine_objects dusknet_tools_objects
                      dusknet_stand_in dusknet_darknet_test
                       ${dusknet_libraries})
if(DUSKNET_COMMAND)
  add_dependencies(dusknet_tests dusknet_command)
endif()

# Parts that build quickly, for emulation and for the thread sanitizer.
function(add_part target)
  add_executable(${target} ${ARGN} ${dusknet_objects})
  configure_tests(${target})
  target_link_libraries(${target} PRIVATE dusknet_test_support ${dusknet_libraries})
endfunction()
add_part(dusknet_kernel_tests kernels/tuned_test.cpp kernels/short_cuts_test.cpp)
add_part(dusknet_thread_tests api/model_test.cpp core/thread_pool_test.cpp)

# All but those that need fork, signals or the CUDA stand-in's page protection.
if(WIN32)
  list(FILTER test_sources EXCLUDE REGEX "/cuda/|/cli/(train|faults)_test|/api/model_test")
  add_part(dusknet_windows_tests ${test_sources})
  add_dependencies(dusknet_windows_tests dusknet_command)
endif()

if(DUSKNET_CUDA)
  add_part(dusknet_gpu_tests cuda/backend_test.cpp)
endif()
