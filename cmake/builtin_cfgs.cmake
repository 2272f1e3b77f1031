# Writes the built-in networks into a header, as strings.

set(header "#pragma once\nnamespace dusknet::cfgs {\n")
foreach(model detect-small detect-medium classify-small classify-medium dinov2-small)
  file(READ ${PROJECT_SOURCE_DIR}/cfg/${model}.cfg text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cfg/${model}.cfg)
  string(MAKE_C_IDENTIFIER ${model} name)
  string(APPEND header "constexpr const char* ${name} = R\"cfg(${text})cfg\";\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/builtin_cfgs.h CONTENT "${header}}\n" @ONLY)
target_include_directories(dusknet_tools_objects SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
