// Puts a file's bytes in the program.
#pragma once

// Defines `name`, which holds the file and a terminator. The build must list the file as a dependency.
#define EMBED(name, path) \
	extern const char name[]; \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection")
