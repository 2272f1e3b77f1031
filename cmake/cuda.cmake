# The CUDA backend. Unless CUDAARCHS or CMAKE_CUDA_ARCHITECTURES says otherwise, it has code for Turing, Ampere, Jetson
# Orin, Ada, Hopper and, where the toolkit knows it, Blackwell; and the last one's PTX, from which drivers build it for
# later cards.

find_package(CUDAToolkit 12 REQUIRED)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  if(NOT "$ENV{CUDAARCHS}" STREQUAL "")
    set(architectures $ENV{CUDAARCHS})
  elseif(CUDAToolkit_VERSION VERSION_LESS 12.8)
    set(architectures 75-real 80-real 86-real 87-real 89-real 90)
  else()
    set(architectures 75-real 80-real 86-real 87-real 89-real 90-real 100-real 120)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile for")
endif()
# A toolkit as NVIDIA installs it is not on the PATH.
if(NOT CMAKE_CUDA_COMPILER AND "$ENV{CUDACXX}" STREQUAL "")
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)

add_library(dusknet_device OBJECT ${dusknet_cuda_sources})
dusknet_use_internals(dusknet_device)
# CMake 3.25 cannot select C++20 for CUDA, so it is kept from choosing any standard.
set_property(TARGET dusknet_device PROPERTY CXX_STANDARD)
set(CMAKE_CUDA_STANDARD_DEFAULT "")
target_compile_options(dusknet_device PRIVATE -std=c++20 $<$<BOOL:${DUSKNET_WERROR}>:-Werror=all-warnings>)
target_compile_definitions(dusknet_device PRIVATE FMT_USE_CONSTEXPR=1)  # fmt 9 turns it off for nvcc, and then needs it
target_compile_definitions(dusknet_device PRIVATE DUSKNET_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
list(APPEND dusknet_engine_libraries CUDA::cudart_static ${CMAKE_DL_LIBS})
