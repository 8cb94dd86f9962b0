add_layer(report USES query)

# The assembler embeds these, which the compiler's list of dependencies does not show.
set_source_files_properties(flame_svg.c PROPERTIES
	OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/flame.css;${CMAKE_CURRENT_SOURCE_DIR}/flame.js")
