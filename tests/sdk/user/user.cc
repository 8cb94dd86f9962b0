#include <string>
#include <wholetrace.h>

enum class Mood {
	calm,
	glad
};

static void thrower()
{
	WT_SPAN("user", __func__);
	WT_EVENT("user", "hello", "text", std::string("a temporary that is too long to be short"), "mood", Mood::glad,
	         "size", std::string("abc").size(), "no", false);
	throw 1;
}

int main()
{
	try {
		thrower();
	} catch (int) {
		return WT_ENABLED("user") ? 0 : 1;
	}
}
