add_layer(record USES control symbols PACKAGES libbpf libtraceevent xcb)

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
