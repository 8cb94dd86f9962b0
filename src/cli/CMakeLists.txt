add_layer(cli USES record server)

add_executable(wholetrace main.c)
target_link_libraries(wholetrace PRIVATE wt_cli)
set_target_properties(wholetrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS wholetrace)

# Through these links it takes the command lines of the Windows tools.
foreach(tool xperf wpr xbootmgr wpaexporter)
	foreach(link ${tool} ${tool}.exe)
		file(CREATE_LINK wholetrace ${PROJECT_BINARY_DIR}/${link} SYMBOLIC)
		install(FILES ${PROJECT_BINARY_DIR}/${link} TYPE BIN)
	endforeach()
endforeach()
