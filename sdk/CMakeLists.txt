# Code that runs inside other people's programs. It is never built with sanitizers, whose runtime they do not have.
add_library(wt_sdk_flags INTERFACE)
target_include_directories(wt_sdk_flags INTERFACE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(wt_sdk_flags INTERFACE _GNU_SOURCE)
target_compile_options(wt_sdk_flags INTERFACE
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
	-fPIC -fvisibility=hidden -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= $<$<BOOL:${WHOLETRACE_TESTS}>:-Werror>)

add_library(wt_channel OBJECT channel.c channel_open.c)
target_link_libraries(wt_channel PUBLIC wt_sdk_flags)

add_subdirectory(stacks)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/heap/CMakeLists.txt)
	add_subdirectory(heap)
endif()
