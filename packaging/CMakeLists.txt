# All that is installed (docs/install.md). `cmake --install build/packaging` does the same as `cmake --install build`,
# and leaves the latter's install_manifest.txt alone.
add_custom_target(product ALL)
add_dependencies(product wholetrace wholetrace-heap wholetrace_shared wholetrace_static manual)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS wholetrace)
install(TARGETS wholetrace-heap DESTINATION ${CMAKE_INSTALL_LIBDIR}/wholetrace)
install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
install(FILES completion/wholetrace.bash DESTINATION ${data}/bash-completion/completions RENAME wholetrace)
install(FILES completion/wholetrace.zsh DESTINATION ${data}/zsh/site-functions RENAME _wholetrace)

# Through these links it takes the command lines of the Windows tools. bash finds completion by the same names.
foreach(tool xperf wpr xbootmgr wpaexporter)
	foreach(name ${tool} ${tool}.exe)
		file(CREATE_LINK wholetrace ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
		install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
		install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION ${data}/bash-completion/completions)
	endforeach()
	file(CREATE_LINK ${tool}.1 ${CMAKE_CURRENT_BINARY_DIR}/${tool}.exe.1 SYMBOLIC)
	install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${tool}.exe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()

install(FILES ../README.md ../CHANGELOG.md ../LICENSE ../NOTICE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

install(FILES ../etc/watch.conf DESTINATION ${data}/wholetrace)
configure_file(install_unit.cmake.in install_unit.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_unit.cmake)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sdk)
include(CMakePackageConfigHelpers)
file(RELATIVE_PATH sdk_prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(wholetrace.pc.in wholetrace.pc @ONLY)
write_basic_package_version_file(wholetrace-config-version.cmake COMPATIBILITY SameMajorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wholetrace)
install(TARGETS wholetrace_shared wholetrace_static EXPORT wholetrace)
install(EXPORT wholetrace NAMESPACE wholetrace:: FILE wholetrace-config.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wholetrace-config-version.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wholetrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ../sdk/wholetrace.h TYPE INCLUDE)
install(FILES ../sdk/python/wholetrace.py DESTINATION ${data}/wholetrace/python)
