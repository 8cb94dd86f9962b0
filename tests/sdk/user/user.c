#include <wholetrace.h>

int main(int count, char **arguments)
{
	(void)arguments;
	WT_SPAN("user", __func__);
	WT_EVENT("user", "hello", "count", count);
	return 0;
}
