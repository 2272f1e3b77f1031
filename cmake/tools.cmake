# dusknet::dusknet: the engine, the tools, and the C++ and C fronts, in one library.

dusknet_add_objects(dusknet_tools_objects SOURCES src/tools/*.cpp src/fronts/api/*.cpp src/fronts/bindings/*.cpp
                    QUICK_FOLDERS api bindings formats model onnx setup train)
include(cmake/builtin_cfgs.cmake)
target_compile_definitions(dusknet_tools_objects PRIVATE DUSKNET_VERSION="${PROJECT_VERSION}")

set_source_files_properties(src/tools/vision/stb.cpp src/tools/vision/lettering.cpp src/tools/data/augment/augment.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Comparisons can be vectorised where no exception flag is read.
set_source_files_properties(src/tools/data/augment/augment.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

list(APPEND dusknet_objects $<TARGET_OBJECTS:dusknet_tools_objects>)
set(dusknet_libraries ${dusknet_engine_libraries} ${dusknet_compiled_dependencies} ZLIB::ZLIB ${CMAKE_DL_LIBS})
dusknet_add_library(dusknet dusknet OBJECTS ${dusknet_objects} LINKS ${dusknet_libraries})
add_custom_target(dusknet_library DEPENDS dusknet dusknet_engine)  # to Ninja, the bare name is the command's file

# TIFF and HEIC need only their libraries' headers here: see src/tools/vision/optional_library.h.
function(dusknet_optional_codec codec header needed_symbol)
  string(TOUPPER ${codec} upper)
  find_path(DUSKNET_${upper}_HEADERS ${header})
  find_library(DUSKNET_${upper}_FILE ${codec})
  if(DUSKNET_${upper}_HEADERS AND DUSKNET_${upper}_FILE AND NOT WIN32)
    file(GLOB headers ${DUSKNET_${upper}_HEADERS}/${header} ${DUSKNET_${upper}_HEADERS}/lib${codec}/*.h)
    foreach(each ${headers})
      file(STRINGS ${each} lines REGEX ${needed_symbol})
      list(APPEND declarations ${lines})
    endforeach()
  endif()
  if(NOT declarations)
    message(NOTICE "lib${codec} is missing or too old, so this build will not read its pictures")
    return()
  endif()
  get_filename_component(file ${DUSKNET_${upper}_FILE} REALPATH)
  string(REGEX REPLACE ".*/([^/]+\\.so\\.[0-9]+).*" "\\1" file ${file})  # as in libtiff.so.6
  target_include_directories(dusknet_tools_objects SYSTEM PRIVATE ${DUSKNET_${upper}_HEADERS})
  target_compile_definitions(dusknet_tools_objects PRIVATE DUSKNET_${upper}_LIBRARY="${file}")
endfunction()
dusknet_optional_codec(tiff tiffio.h TIFFClientOpenExt)  # since 4.5
dusknet_optional_codec(heif libheif/heif.h heif_init)  # since 1.13
