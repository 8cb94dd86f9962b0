// Functions with as many kinds of decorated name as C++ has.
namespace outer::inner {
struct Widget {
	int field;
	Widget();
	virtual ~Widget();
	virtual int draw(int) const;
	static void make();
	Widget &operator=(const Widget &);
	bool operator<(const Widget &) const;
	int operator()(int, ...);
	int operator[](long);
	Widget &operator<<=(int);
	operator const char *() const;
	template <class T> explicit Widget(T) {}
	static void *operator new[](decltype(sizeof 0));
};
Widget::Widget() {}
Widget::~Widget() {}
int Widget::draw(int) const { return 0; }
void Widget::make() {}
Widget &Widget::operator=(const Widget &) { return *this; }
bool Widget::operator<(const Widget &) const { return false; }
int Widget::operator()(int, ...) { return 0; }
int Widget::operator[](long) { return 0; }
Widget &Widget::operator<<=(int) { return *this; }
Widget::operator const char *() const { return ""; }
void *Widget::operator new[](decltype(sizeof 0)) { return (void *)8; }
template Widget::Widget(double);
}
using outer::inner::Widget;

int operator""_km(unsigned long long) { return 0; }

union Either {};
enum class Colour { red };
int global;
void callback(int, Widget *, Widget *) {}
struct Left { virtual void left(); };
struct Right { virtual void right(); };
struct Both : Left, Right { void own(); };
void Both::own() {}

template <class... T> struct Box {
	Box() {}
	~Box() {}
	template <class U> static void put() {}
};
template <long long N> void number() {}
template <auto V> void value() {}
template <int &R> void reference() {}
template <template <class...> class T> void kind() {}

template struct Box<>;
template struct Box<signed char, char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long>;
template struct Box<float, double, long double, bool, long long, unsigned long long, wchar_t, char16_t, char32_t, void>;
template struct Box<Widget, Widget, Box<Widget, Box<Widget>>, Box<Widget>, Either, Colour, decltype(nullptr)>;
template struct Box<const int, const char *, char *const, volatile int &, Widget &&, const Widget *const *>;
template struct Box<int[3], int[], char (*)[2][40], const char (&)[5]>;
template struct Box<void(), int (*)(Widget, Widget, int *, int *), void (*(*)(int))(char, ...), void (&)() noexcept>;
template struct Box<int Widget::*, int (Widget::*)(int) const, void (Widget::*)() &&>;
template void Box<Widget>::put<Box<int>>();
template void number<0>();
template void number<10>();
template void number<-1234567>();
template void reference<global>();
template void kind<Box>();
template void value<&global>();
template void value<callback>();
template void value<&Both::own>();
template void value<'x'>();

inline int host(int x)
{
	struct Local {
		static int work() { return 1; }
	};
	return [x] { return x + Local::work(); }();
}
template <class T> struct Holder { static inline int held = host(2); };

extern "C" int start()
{
	return host(Holder<int>::held);
}
