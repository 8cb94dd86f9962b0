# The flags that the product and its C tests share.
add_library(wt_flags INTERFACE)
target_include_directories(wt_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(wt_flags INTERFACE _GNU_SOURCE WHOLETRACE_VERSION="${PROJECT_VERSION}")
target_compile_options(wt_flags INTERFACE
	-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
	-fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
	$<$<BOOL:${WHOLETRACE_TESTS}>:-Werror>)
target_link_libraries(wt_flags INTERFACE Threads::Threads m)
target_link_options(wt_flags INTERFACE LINKER:--as-needed LINKER:-z,relro,-z,now)
if(WHOLETRACE_SANITIZE OR WHOLETRACE_FUZZ)
	target_compile_options(wt_flags INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
	target_link_options(wt_flags INTERFACE -fsanitize=address,undefined)
endif()
option(WHOLETRACE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
if(WHOLETRACE_SANITIZE_THREADS)
	# It knows nothing of fences, which here order only what is shared with probes and other processes.
	target_compile_options(wt_flags INTERFACE -fsanitize=thread $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
	target_link_options(wt_flags INTERFACE -fsanitize=thread)
endif()
if(WHOLETRACE_FUZZ)
	target_compile_options(wt_flags INTERFACE -fsanitize=fuzzer-no-link)
	target_link_options(wt_flags INTERFACE -fsanitize=fuzzer-no-link)
endif()

# add_layer(NAME USES layer... PACKAGES pkg-config-name...) builds the C files under this folder as wt_NAME.
function(add_layer name)
	cmake_parse_arguments(LAYER "" "" "USES;PACKAGES" ${ARGN})
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
	list(FILTER sources EXCLUDE REGEX "(\\.bpf|/main)\\.c$")
	list(TRANSFORM LAYER_USES PREPEND wt_)
	if(LAYER_PACKAGES)
		pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${LAYER_PACKAGES})
		list(APPEND LAYER_USES PkgConfig::${name}_packages)
	endif()
	add_library(wt_${name} STATIC ${sources})
	target_link_libraries(wt_${name} PUBLIC wt_flags ${LAYER_USES})
endfunction()
