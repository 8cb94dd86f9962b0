add_layer(cli USES record server)

add_executable(wholetrace main.c)
target_link_libraries(wholetrace PRIVATE wt_cli)
set_target_properties(wholetrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
