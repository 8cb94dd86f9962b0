# Somebody else's project, which finds the installed library.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 11)

find_package(wholetrace 0.1 REQUIRED)
add_executable(user user.cc)
target_compile_options(user PRIVATE -Wall -Wextra -Wpedantic -Wold-style-cast -Wconversion -Werror)
set_target_properties(user PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
target_link_libraries(user PRIVATE wholetrace::static)
