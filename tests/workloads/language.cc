// main > shop::Cart<int>::checkout > shop::add_up, which computes and sleeps.
extern "C" {
#include "workload.h"
}

namespace shop
{

FRAME void add_up(const char *, int ms)
{
	burn(ms);
	nap(20000);
}

template <typename Item> struct Cart {
	FRAME void checkout(Item ms) const
	{
		add_up("total", ms);
	}
};

} // namespace shop

int main()
{
	shop::Cart<int>().checkout(100);
	report(", \"language\": \"c++\"");
}
