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
add_provider_workload(throng throng.c wholetrace_shared)
add_provider_workload(vandal vandal.c wholetrace_shared)

# The one exception: with the library's sources built in, for tests/kernel/threads.py.
if(WHOLETRACE_SANITIZE_THREADS)
	get_target_property(sources wt_provider SOURCES)
	list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/sdk/ REGEX "^[^/]")
	add_provider_workload(provided_sanitized "provided.c;${sources}" wt_sdk_flags)
	target_compile_definitions(provided_sanitized PRIVATE CHANNEL_PAGE_VISIBILITY="default")
	target_compile_options(provided_sanitized PRIVATE -fsanitize=thread)
	target_link_options(provided_sanitized PRIVATE -fsanitize=thread)
endif()
