# Stacks that a program unwinds itself, on a copy of the unwinder that is built to go into other programs.
file(GLOB unwinder CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/unwind/*.c)
add_library(wt_stacks OBJECT capture.c own_unwind.c ${unwinder})
target_link_libraries(wt_stacks PUBLIC wt_sdk_flags)
