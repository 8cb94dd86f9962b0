cmake_minimum_required(VERSION 3.25)
project(wholetrace VERSION 0.1.0 LANGUAGES C)

option(WHOLETRACE_TESTS "Build the tests and their workloads" OFF)
option(WHOLETRACE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WHOLETRACE_FUZZ "Build the fuzz targets with libFuzzer (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/layer.cmake)

add_subdirectory(ui)

foreach(layer base trace unwind symbols import control record model query report server cli reference)
	add_subdirectory(src/${layer})
endforeach()

add_subdirectory(sdk)
add_subdirectory(examples)
add_subdirectory(packaging)
add_subdirectory(bench EXCLUDE_FROM_ALL)

if(WHOLETRACE_TESTS)
	enable_testing()
	add_subdirectory(tests)
endif()
