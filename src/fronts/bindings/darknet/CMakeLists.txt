# It holds the whole library, so that it can be copied alone, and shows only Darknet's names.
add_library(darknet SHARED EXCLUDE_FROM_ALL images.cpp network.cpp suppression.cpp ${dusknet_objects})
dusknet_configure(darknet)
set_target_properties(darknet PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(darknet PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(darknet PRIVATE ${dusknet_libraries})
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  target_link_options(darknet PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
# Only by `cmake --install build --component darknet`, so that it never replaces a real Darknet.
install(TARGETS darknet COMPONENT darknet EXCLUDE_FROM_ALL)
