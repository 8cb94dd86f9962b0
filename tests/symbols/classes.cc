// Code to be named, never run: C++ with and without mangled names, and enough of the library to inline deeply.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#define INLINE __attribute__((always_inline))

static volatile int sink;

namespace shop
{
namespace
{
struct Till {
	INLINE void ring(int value) const
	{
		sink = value * 3;
	}
};
} // namespace

template <typename T> struct Basket {
	INLINE void add(T value)
	{
		sink = value + sink;
		Till().ring(sink);
	}
};

__attribute__((noinline)) int checkout(const std::string &name, int count)
{
	Basket<int>().add(count);
	std::vector<int> prices(name.begin(), name.end());
	std::sort(prices.begin(), prices.end(), [](int left, int right) { return left * sink > right; });
	std::map<int, std::string> seen;
	for (int price : prices)
		seen[price] += name;
	return static_cast<int>(seen.size());
}
} // namespace shop

int main(int argc, char **argv)
{
	return shop::checkout(argv[0], argc);
}
