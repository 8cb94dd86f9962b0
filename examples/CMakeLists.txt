# Built as distributions build programs: optimised, and without frame pointers.
add_custom_target(examples)
foreach(name game hot stall)
	add_executable(${name} ${name}.c)
	target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer -Wall -Wextra)
	target_link_libraries(${name} PRIVATE Threads::Threads)
	add_dependencies(examples ${name})
endforeach()
target_link_libraries(game PRIVATE wholetrace_static)
