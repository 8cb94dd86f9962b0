// The kernel times its initcalls only if its command line says so. So some words are put into the entries of GRUB and
// of the Boot Loader Specification, and later taken out of whatever those files have become. No generator is run, so
// nothing else changes, and the words do no harm if they stay.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// The kernel ignores the last, which tells ours from the user's.
#define LOADER_WORDS " initcall_debug log_buf_len=4M wholetrace.boot"

// Each appends the changed text.
void loader_add_words(const char *text, struct buffer *out);
void loader_remove_words(const char *text, struct buffer *out);

// Fails, with the reason, if it changes nothing.
bool loader_arm(struct error *err);
bool loader_disarm(struct error *err);
bool loader_is_armed(void);
