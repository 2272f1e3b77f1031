# The CUDA backend, with code for Turing and Hopper, and PTX from which drivers build it for the cards between and after.

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

add_library(dusknet_device OBJECT ${dusknet_cuda_sources})
dusknet_use_internals(dusknet_device)
# CMake 3.25 cannot select C++20 for CUDA, so it is kept from choosing any standard.
set_property(TARGET dusknet_device PROPERTY CXX_STANDARD)
set(CMAKE_CUDA_STANDARD_DEFAULT "")
target_compile_options(dusknet_device PRIVATE -std=c++20 $<$<BOOL:${DUSKNET_WERROR}>:-Werror=all-warnings>)
target_compile_definitions(dusknet_device PRIVATE FMT_USE_CONSTEXPR=1)  # fmt 9 turns it off for nvcc, and then needs it
list(APPEND dusknet_libraries CUDA::cudart_static CUDA::cublas)
