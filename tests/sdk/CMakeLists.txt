# Workloads that use the provider library. Like the library, they are never built with sanitizers.
function(add_provider_workload name source library)
	add_executable(${name} ${source} ../workloads/workload.c)
	target_include_directories(${name} PRIVATE ../workloads ${PROJECT_SOURCE_DIR}/src)
	target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
	target_compile_options(${name} PRIVATE -O2 -g -fno-optimize-sibling-calls -Wall -Wextra -Werror)
	target_link_libraries(${name} PRIVATE ${library} Threads::Threads)
endfunction()

add_provider_workload(provided provided.c wholetrace_shared)
add_provider_workload(provided_static provided.c wholetrace_static)
add_provider_workload(vandal vandal.c wholetrace_shared)
