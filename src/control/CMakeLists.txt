add_layer(control USES base PACKAGES inih)

file(GLOB profiles CONFIGURE_DEPENDS profiles/*.ini)
set_source_files_properties(profile.c PROPERTIES
	OBJECT_DEPENDS "${profiles}" COMPILE_DEFINITIONS PROFILES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/profiles")
set_source_files_properties(rules.c PROPERTIES OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/etc/watch.conf
	COMPILE_DEFINITIONS DEFAULT_RULES_PATH="${PROJECT_SOURCE_DIR}/etc/watch.conf")
