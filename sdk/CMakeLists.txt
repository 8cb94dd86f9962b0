# Code that runs inside other people's programs. It is never built with sanitizers, whose runtime they do not have.
add_library(wt_sdk_flags INTERFACE)
target_include_directories(wt_sdk_flags INTERFACE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(wt_sdk_flags INTERFACE _GNU_SOURCE)
target_compile_options(wt_sdk_flags INTERFACE
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
	-fPIC -fvisibility=hidden -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= $<$<BOOL:${WHOLETRACE_TESTS}>:-Werror>)

file(GLOB channel_sources CONFIGURE_DEPENDS channel*.c)
add_library(wt_channel OBJECT ${channel_sources})
target_link_libraries(wt_channel PUBLIC wt_sdk_flags)

add_subdirectory(stacks)
add_subdirectory(heap)

# The provider library. Unlike the shim it exports its gate, so it compiles the same sources again.
get_target_property(stack_sources wt_stacks SOURCES)
foreach(source ${stack_sources})
	cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/stacks)
	list(APPEND provider_sources ${source})
endforeach()
add_library(wt_provider OBJECT provider.c ${channel_sources} ${provider_sources})
target_link_libraries(wt_provider PRIVATE wt_sdk_flags)
target_compile_definitions(wt_provider PRIVATE CHANNEL_PAGE_VISIBILITY="default")

# As one object, in which no name but those of the header can clash with a program's.
add_custom_command(OUTPUT wholetrace.o
	COMMAND ${CMAKE_LINKER} -r -o wholetrace.o $<TARGET_OBJECTS:wt_provider>
	COMMAND ${CMAKE_OBJCOPY} --localize-hidden wholetrace.o
	DEPENDS wt_provider $<TARGET_OBJECTS:wt_provider> COMMAND_EXPAND_LISTS)
add_library(wholetrace_static STATIC wholetrace.o)
add_library(wholetrace_shared SHARED $<TARGET_OBJECTS:wt_provider>)
# Bound at once, since a signal handler can make the first call.
target_link_options(wholetrace_shared PRIVATE LINKER:-z,nodelete,-z,relro,-z,now,-z,defs)
set_target_properties(wholetrace_shared PROPERTIES EXPORT_NAME wholetrace VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(wholetrace_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)

configure_file(wholetrace.h include/wholetrace.h COPYONLY)
foreach(library wholetrace_shared wholetrace_static)
	set_target_properties(${library} PROPERTIES OUTPUT_NAME wholetrace)
	target_include_directories(${library} INTERFACE
		$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(WHOLETRACE_TESTS)
	add_subdirectory(${PROJECT_SOURCE_DIR}/tests/sdk ${PROJECT_BINARY_DIR}/tests/sdk)
endif()
