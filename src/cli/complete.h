// Tells a shell how the word that is being typed can go on. packaging/completion has the shells' side.
//
// The first line is a kind, a tab and an argument. For `words`, `files` and `folders` that is the start of the word
// which stays as it is, such as "--format=" or "samples,". For `command` it is the index of the word at which another
// program's line begins, counted from 1. After `words` comes a line for each: the word, a tab, and what it means.
#pragma once

#include <stddef.h>

#define COMPLETE_OPTION "--complete"

// `words` follow the program's name, and end with the unfinished one. `tool` is the name of the link that was typed, or
// NULL. Returns the exit status.
int complete(const char *tool, char *const *words, size_t count);
