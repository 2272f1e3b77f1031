# Finds every dependency, and names all the missing ones at once.

set(dusknet_dependency_includes "")

# Arguments: a header, then its package's name for apt, Homebrew and conda-forge.
macro(dusknet_need header apt brew conda)
  string(MAKE_C_IDENTIFIER "DUSKNET_${header}" variable)
  find_path(${variable} ${header} PATH_SUFFIXES stb)
  if(${variable})
    list(APPEND dusknet_dependency_includes ${${variable}})
  else()
    string(APPEND missing_apt " ${apt}")
    string(APPEND missing_brew " ${brew}")
    string(APPEND missing_conda " ${conda}")
  endif()
endmacro()

dusknet_need(hwy/highway.h libhwy-dev highway libhwy)
dusknet_need(fmt/core.h libfmt-dev fmt fmt)
dusknet_need(nlohmann/json.hpp nlohmann-json3-dev nlohmann-json nlohmann_json)
if(DUSKNET_TOOLS)
  dusknet_need(zlib.h zlib1g-dev zlib zlib)
  dusknet_need(protozero/pbf_writer.hpp libprotozero-dev protozero "")
  dusknet_need(yaml-cpp/yaml.h libyaml-cpp-dev yaml-cpp yaml-cpp)
  dusknet_need(pugixml.hpp libpugixml-dev pugixml pugixml)
  dusknet_need(jpeglib.h libjpeg-dev jpeg-turbo libjpeg-turbo)
  dusknet_need(webp/decode.h libwebp-dev webp libwebp)
  dusknet_need(stb_image.h libstb-dev "" "")
endif()
if(DUSKNET_COMMAND)
  dusknet_need(CLI/CLI.hpp libcli11-dev cli11 cli11)
endif()

if(missing_apt)
  message(FATAL_ERROR "Some dependencies are missing. Install them with one of:\n"
    "  sudo apt-get install${missing_apt}\n"
    "  brew install${missing_brew}\n"
    "  conda install -c conda-forge${missing_conda}\n"
    "stb and protozero are only headers. Where they have no package, clone github.com/nothings/stb and "
    "github.com/mapbox/protozero, and set CMAKE_INCLUDE_PATH to the first and to the second's include folder.")
endif()

file(STRINGS ${DUSKNET_hwy_highway_h}/hwy/highway.h hwy_numbers REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
if(NOT hwy_numbers)  # where they have been since 1.2
  file(STRINGS ${DUSKNET_hwy_highway_h}/hwy/base.h hwy_numbers REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
endif()
string(REGEX MATCHALL "[0-9]+" hwy_numbers "${hwy_numbers}")
list(JOIN hwy_numbers . hwy_version)
if(hwy_version VERSION_LESS 1.0.3)
  message(FATAL_ERROR "Highway ${hwy_version} is too old: 1.0.3 or later is needed, as in Debian 12 and Ubuntu 24.04. "
    "Build it from github.com/google/highway, or take conda-forge's libhwy, and set CMAKE_PREFIX_PATH to its prefix.")
endif()

find_library(DUSKNET_HWY_LIBRARY hwy REQUIRED)
find_package(Threads REQUIRED)
if(NOT DUSKNET_TOOLS)
  return()
endif()

set(dusknet_compiled_dependencies ${DUSKNET_HWY_LIBRARY})
foreach(library yaml-cpp pugixml jpeg webp)
  string(MAKE_C_IDENTIFIER "DUSKNET_${library}_LIBRARY" variable)
  string(TOUPPER ${variable} variable)
  find_library(${variable} ${library} REQUIRED)
  list(APPEND dusknet_compiled_dependencies ${${variable}})
endforeach()
find_package(ZLIB REQUIRED)
