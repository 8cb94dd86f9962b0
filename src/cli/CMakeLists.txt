add_layer(cli USES record server)

add_executable(wholetrace main.c)
target_link_libraries(wholetrace PRIVATE wt_cli)
set_target_properties(wholetrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The sanitizers' tables have a third of a million addresses, which each of the tests' thousands of runs would relocate.
if(WHOLETRACE_SANITIZE)
	target_link_options(wholetrace PRIVATE -no-pie)
endif()
