// Inlined calls whose lines are in another file than their callers'.
#pragma once

extern volatile int sink;

namespace shop
{
inline __attribute__((always_inline)) int inner(int x)
{
	sink = x;
	if (x & 1)
		sink = x * 7;
	return sink + 3;
}

template <class T> struct Basket {
	T total;

	__attribute__((always_inline)) void middle(int count)
	{
		for (int i = 0; i < count; i++)
			total += inner(i);
		sink = total;
	}

	__attribute__((noinline)) void add(int count)
	{
		sink = 1;
		middle(count);
		sink = 2;
		middle(sink);
	}
};
} // namespace shop
