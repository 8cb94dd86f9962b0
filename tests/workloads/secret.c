// Works with its stack full of the text in $SECRET.
#include <stdlib.h>
#include <string.h>

#include "workload.h"

int main(void)
{
	const char *secret = getenv("SECRET");
	REQUIRE(secret && *secret);
	char frame[2048];
	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = secret[i % strlen(secret)];
	burn(100);
	for (int i = 0; i < 20; i++)
		nap(1000);
	__asm__ volatile("" : : "r"(frame) : "memory");
	report(", \"length\": %zu", strlen(secret));
	return 0;
}
