add_layer(reference USES cli)

add_executable(make_pages main.c)
target_link_libraries(make_pages PRIVATE wt_reference)
set_target_properties(make_pages PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(folder ${PROJECT_BINARY_DIR}/man1)
string(TIMESTAMP today %Y-%m-%d UTC)
add_custom_command(OUTPUT ${folder}/wholetrace.1
	COMMAND rm -rf ${folder}
	COMMAND mkdir ${folder}
	COMMAND make_pages manual ${folder} ${today}
	DEPENDS make_pages
	COMMENT "Writing the manual pages"
	VERBATIM)
add_custom_target(manual DEPENDS ${folder}/wholetrace.1)

add_custom_target(reference COMMAND make_pages docs ${PROJECT_SOURCE_DIR}/docs VERBATIM)
