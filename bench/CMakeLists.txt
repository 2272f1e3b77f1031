add_executable(time_stages time_stages.cpp ${dusknet_objects})
dusknet_use_internals(time_stages)
target_link_libraries(time_stages PRIVATE ${dusknet_libraries})
