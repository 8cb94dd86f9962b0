// What a word of the sources function, usdt or variable asks for in programs:
//
//	function:[FILE:]NAME
//	usdt:[FILE:][PROVIDER:]NAME[(ARGUMENT[:str|hex],...)]
//	variable:[FILE:]NAME[@RATE]
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum {
	DEFAULT_VARIABLE_HZ = 1000,
	MOST_VARIABLE_HZ = 10000,
	MOST_USDT_STRINGS = 4
};

enum argument_format {
	ARGUMENT_LEFT_OUT,
	ARGUMENT_NUMBER,
	ARGUMENT_HEX,
	ARGUMENT_STRING
};

struct wish {
	char *typed;
	char *file;     // a path or a module's name, or NULL
	char *provider; // or NULL
	char *name;
	bool is_for_code;
	bool lists_arguments;
	VEC(struct wish_argument {
		char *name;
		enum argument_format format;
	}) arguments;
	int64_t hz;
};

// The `check_word` of those sources.
bool wish_check(const char *word, struct error *err);

bool wish_parse(const char *word, struct wish *wish, struct error *err);
void wish_cleanup(struct wish *wish);

// Whether it may be about a module of this name. For a path, the last part is compared.
bool wish_fits_module(const struct wish *wish, const char *module);

// Without a FILE, a wildcard could choose a library's every function, so one at the start is for programs alone.
bool wish_reaches_libraries(const struct wish *wish);

bool wish_matches_usdt(const struct wish *wish, const char *provider, const char *name);
