pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Code that several tests share, such as the builder of traces from text.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC wt_cli PkgConfig::cmocka)
# Each test links much of the program, which takes the usual linker seconds.
target_link_options(test_support PUBLIC -fuse-ld=lld)

# Each unit/NAME.c is one cmocka program, unit_NAME.
file(GLOB units CONFIGURE_DEPENDS unit/*.c)
foreach(source ${units})
	cmake_path(GET source STEM name)
	add_executable(unit_${name} ${source})
	target_link_libraries(unit_${name} PRIVATE test_support)
	target_compile_definitions(unit_${name} PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
	add_test(NAME ${name} COMMAND unit_${name})
endforeach()

# Each tools/NAME.c is a program that the Python tests or the benchmarks run.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
	cmake_path(GET source STEM name)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE test_support)
endforeach()

# Each fuzz/NAME.c is one libFuzzer target, fuzz_NAME. Other builds only compile them.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.c)
add_custom_target(fuzzers)
foreach(source ${fuzzers})
	cmake_path(GET source STEM name)
	if(WHOLETRACE_FUZZ)
		add_executable(fuzz_${name} ${source})
		target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
	else()
		add_library(fuzz_${name} OBJECT ${source})
	endif()
	target_link_libraries(fuzz_${name} PRIVATE test_support)
	add_dependencies(fuzzers fuzz_${name})
endforeach()
