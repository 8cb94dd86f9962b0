// A Windows program that is linked, never run.
#include "shop.h"

#define KEPT __attribute__((noinline))

volatile int sink;

static KEPT int hidden(int x)
{
	return shop::inner(x) * shop::inner(x + sink);
}

extern "C" KEPT int __cdecl plain(int x)
{
	return hidden(x) + sink;
}

extern "C" KEPT int __stdcall standard(int x, int y)
{
	return sink = x - y;
}

extern "C" KEPT int __fastcall fast(int x, int y)
{
	return sink = x ^ y;
}

extern "C" KEPT int __vectorcall vector(int x)
{
	sink = x;
#line 500 "generated.y"
	sink = x + 1;
#line 35 "shop.cpp"
	return sink;
}

extern "C" int start()
{
	shop::Basket<int> basket = {sink};
	basket.add(sink);
	return plain(sink) + standard(sink, 2) + fast(sink, 3) + vector(sink);
}
