# The heap shim. The recorder carries a copy; the installed one is for programs that are started by other means.
add_library(wholetrace-heap MODULE shim.c malloc.c operators.c extensions.c exec.c)
target_link_libraries(wholetrace-heap PRIVATE wt_channel wt_stacks)
# Or the compiler would reason about these functions as if they were the C library's.
target_compile_options(wholetrace-heap PRIVATE -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free)
target_link_options(wholetrace-heap PRIVATE LINKER:-z,relro,-z,now,-z,nodelete,--no-undefined,--strip-debug)
set_target_properties(wholetrace-heap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# What 32-bit programs load in its place.
set(stand_in ${CMAKE_CURRENT_BINARY_DIR}/empty-32.so)
add_custom_command(OUTPUT ${stand_in}
	COMMAND ${CMAKE_C_COMPILER} -m32 -shared -nostdlib -s -Wl,-z,noexecstack -x c /dev/null -o ${stand_in})
add_custom_target(wt_heap_stand_in DEPENDS ${stand_in})

set(shim ${PROJECT_BINARY_DIR}/libwholetrace-heap.so)
add_dependencies(wt_record wholetrace-heap wt_heap_stand_in)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/record/programs/heap_shim.c TARGET_DIRECTORY wt_record PROPERTIES
	OBJECT_DEPENDS "${shim};${stand_in}" COMPILE_DEFINITIONS "SHIM_FILE=\"${shim}\";STAND_IN_FILE=\"${stand_in}\"")
