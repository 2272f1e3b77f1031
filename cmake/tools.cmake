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
set(dusknet_libraries ${dusknet_engine_libraries} ${dusknet_compiled_dependencies} ZLIB::ZLIB)
dusknet_add_library(dusknet dusknet OBJECTS ${dusknet_objects} LINKS ${dusknet_libraries})
add_custom_target(dusknet_library DEPENDS dusknet dusknet_engine)  # to Ninja, the bare name is the command's file
