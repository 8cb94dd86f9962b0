// Starts a program that Ctrl-C does not reach: in a session of its own, with every signal as usual, and no input.
#pragma once

#include <sys/types.h>

// Its output and its errors go to those descriptors, or nowhere for -1. Returns 0 with errno set on failure.
pid_t spawn_apart(const char *program, char *const *arguments, int out_fd, int error_fd);
