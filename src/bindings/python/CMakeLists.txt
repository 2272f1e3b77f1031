find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS module.cpp model.cpp network.cpp pooling.cpp train.cpp)
dusknet_configure(_native)
target_link_libraries(_native PRIVATE dusknet)
if(NOT APPLE)
  target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
endif()
nanobind_add_stub(stubs MODULE _native OUTPUT _native.pyi PYTHON_PATH $<TARGET_FILE_DIR:_native> DEPENDS _native INCLUDE_PRIVATE)

install(TARGETS _native DESTINATION dusknet)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_native.pyi DESTINATION dusknet)
