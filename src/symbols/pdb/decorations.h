// What the letters of a decorated name stand for. Part of undecorate.c.
#pragma once

#include "base/scope.h"

// After "?", by digit and then by letter.
static const char *const operators[] = {
        NULL,         NULL,          "operator new", "operator delete", "operator=",  "operator>>",
        "operator<<", "operator!",   "operator==",   "operator!=",      "operator[]", "operator",
        "operator->", "operator*",   "operator++",   "operator--",      "operator-",  "operator+",
        "operator&",  "operator->*", "operator/",    "operator%",       "operator<",  "operator<=",
        "operator>",  "operator>=",  "operator,",    "operator()",      "operator~",  "operator^",
        "operator|",  "operator&&",  "operator||",   "operator*=",      "operator+=", "operator-="};

// After "_".
static const char *const more_operators[COUNT_OF(operators)] = {"operator/=",
                                                                "operator%=",
                                                                "operator>>=",
                                                                "operator<<=",
                                                                "operator&=",
                                                                "operator|=",
                                                                "operator^=",
                                                                "`vftable'",
                                                                "`vbtable'",
                                                                "`vcall'",
                                                                "`typeof'",
                                                                "`local static guard'",
                                                                NULL,
                                                                "`vbase destructor'",
                                                                "`vector deleting destructor'",
                                                                "`default constructor closure'",
                                                                "`scalar deleting destructor'",
                                                                "`vector constructor iterator'",
                                                                "`vector destructor iterator'",
                                                                "`vector vbase constructor iterator'",
                                                                "`virtual displacement map'",
                                                                "`eh vector constructor iterator'",
                                                                "`eh vector destructor iterator'",
                                                                "`eh vector vbase constructor iterator'",
                                                                "`copy constructor closure'",
                                                                NULL,
                                                                NULL,
                                                                NULL,
                                                                "`local vftable'",
                                                                "`local vftable constructor closure'",
                                                                "operator new[]",
                                                                "operator delete[]",
                                                                NULL,
                                                                "`placement delete closure'",
                                                                "`placement delete[] closure'"};

// After "__", from A on.
static const char *const last_operators[] = {"`managed vector constructor iterator'",
                                             "`managed vector destructor iterator'",
                                             "`eh vector copy constructor iterator'",
                                             "`eh vector vbase copy constructor iterator'",
                                             "`dynamic initializer for '",
                                             "`dynamic atexit destructor for '",
                                             "`vector copy constructor iterator'",
                                             "`vector vbase copy constructor iterator'",
                                             "`managed vector copy constructor iterator'",
                                             "`local static thread guard'",
                                             NULL,
                                             "operator co_await",
                                             "operator<=>"};

// These tables are indexed by letter.
static const char *const basic_types[26] = {NULL,
                                            NULL,
                                            "signed char",
                                            "char",
                                            "unsigned char",
                                            "short",
                                            "unsigned short",
                                            "int",
                                            "unsigned int",
                                            "long",
                                            "unsigned long",
                                            NULL,
                                            "float",
                                            "double",
                                            "long double",
                                            ['X' - 'A'] = "void"};

static const char *const extended_types[26] = {['D' - 'A'] = "__int8",
                                               "unsigned __int8",
                                               "__int16",
                                               "unsigned __int16",
                                               "__int32",
                                               "unsigned __int32",
                                               "__int64",
                                               "unsigned __int64",
                                               "__int128",
                                               "unsigned __int128",
                                               "bool",
                                               NULL,
                                               "auto",
                                               "char8_t",
                                               NULL,
                                               "char16_t",
                                               "decltype(auto)",
                                               "char32_t",
                                               NULL,
                                               "wchar_t"};

static const char *const conventions[26] = {"__cdecl",    "__cdecl",     "__pascal",  "__pascal",   "__thiscall",
                                            "__thiscall", "__stdcall",   "__stdcall", "__fastcall", "__fastcall",
                                            NULL,         NULL,          "__clrcall", "__clrcall",  "__eabi",
                                            "__eabi",     "__vectorcall"};

static const char *const qualifiers[26] = {"",       " const",    " volatile",      " const volatile", ['Q' - 'A'] = "",
                                           " const", " volatile", " const volatile"};
