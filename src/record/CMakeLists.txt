add_layer(record USES control symbols PACKAGES libbpf xcb)

# All probes form one BPF object, so that they share their maps and the kernel's types are read once.
find_program(BPF_CLANG clang REQUIRED)
file(GLOB probes CONFIGURE_DEPENDS sources/*.bpf.c)
list(TRANSFORM probes REPLACE ".+" "#include \"\\0\"\n")
list(JOIN probes "" all_probes)
file(CONFIGURE OUTPUT probes.bpf.c CONTENT "${all_probes}")

set(probe_object ${CMAKE_CURRENT_BINARY_DIR}/probes.bpf.o)
add_custom_command(OUTPUT ${probe_object}
	COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Werror -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
		-fdebug-compilation-dir=. -I${PROJECT_SOURCE_DIR}/src -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
		-MD -MF ${probe_object}.d -c probes.bpf.c -o ${probe_object}
	DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/probes.bpf.c
	DEPFILE ${probe_object}.d
	COMMENT "Building the BPF probes")
set_source_files_properties(probes.c PROPERTIES
	OBJECT_DEPENDS ${probe_object} COMPILE_DEFINITIONS PROBE_OBJECT="${probe_object}")

# The names of the system calls of each width, as the initialisers of an array.
foreach(width 64 32)
	find_file(CALL_NUMBERS_${width} asm/unistd_${width}.h REQUIRED)
	file(STRINGS ${CALL_NUMBERS_${width}} calls REGEX "^#define __NR_[a-z0-9_]+ [0-9]+$")
	list(TRANSFORM calls REPLACE "#define __NR_([^ ]+) ([0-9]+)" "[\\2] = \"\\1\",\n")
	list(JOIN calls "" calls)
	file(CONFIGURE OUTPUT call_names_${width}.inc CONTENT "${calls}")
endforeach()
target_include_directories(wt_record PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
