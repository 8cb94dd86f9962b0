// A library of probed.cc, which is also built under other names to be loaded late.
extern "C" {
int library_level = 5;

int library_step(int by)
{
	return library_level += by;
}
}
