// Puts a file's bytes in the program.
#pragma once

// Defines `name`, which holds the file, and `name_end`, a terminator after it. The build must list the file as a
// dependency.
#define EMBED(name, path) \
	extern const char name[], name##_end[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n.popsection")
