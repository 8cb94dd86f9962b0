// A global keyboard shortcut that needs no desktop: it is read from the kernel's input devices, also from those that
// are plugged in later. Keys are only compared, never kept, and still reach the program in focus. One thread calls.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct shortcut_keys {
	uint8_t modifiers;
	uint16_t key;  // the kernel's code: a place on the keyboard, named as in the US layout
	char text[48]; // in its usual spelling, such as "Ctrl+Alt+R"
};

// Takes text such as "ctrl+alt+r" or "Super + F9", in any case. Mistakes are usage errors.
bool shortcut_parse(const char *text, struct shortcut_keys *keys_out, struct error *err);

struct shortcut;

// Needs root. Having no keyboard yet is no failure.
bool shortcut_open(const struct shortcut_keys *keys, struct shortcut **shortcut_out, struct error *err);

// Readable when shortcut_pressed has something to look at, which is after any key.
int shortcut_fd(const struct shortcut *shortcut);

// Whether it has been pressed since the last call. Never blocks.
bool shortcut_pressed(struct shortcut *shortcut);

void shortcut_free(struct shortcut *shortcut);
DEFINE_CLEANUP(shortcut, shortcut_free)
