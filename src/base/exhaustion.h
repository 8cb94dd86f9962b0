// How the program ends when memory runs out.
#pragma once

// Sets the exit status, which is 1 at first, and what is said after "out of memory", or NULL.
void exhaustion_prepare(int status, const char *advice);

_Noreturn void exhaustion_end(void);
