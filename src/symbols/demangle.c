// A crafted symbol can make libiberty's demanglers print without end, overflow the stack, or loop in silence. So output
// is capped, the stack that a symbol needs is estimated first, and a timer on the thread's CPU time ends a loop.
#include "symbols/demangle.h"

#include <ctype.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
	MANGLED_MOST_BYTES = 8 << 10,
	DEMANGLED_MOST_BYTES = 32 << 10,
	MOST_SCOPE_COPIES = 16 << 10, // 64 bytes of stack each
	TICK_NS = 100 * 1000 * 1000,
	MOST_OVERRUNS = 3
};

enum {
	ESCAPE_TOO_LONG = 1,
	ESCAPE_TOO_SLOW
};

#define TICK_SIGNAL (SIGRTMIN + 4)

static _Thread_local sigjmp_buf escape;
static _Thread_local volatile sig_atomic_t ticks_left; // 0 outside libiberty

static bool strip_suffix(const char *symbol, size_t *length)
{
	static const char *const marks[] = {".cold",     ".isra",       ".constprop", ".part",       ".llvm",
	                                    ".lto_priv", ".localalias", ".__uniq",    ".specialized"};
	size_t end = *length;
	while (end && isdigit((unsigned char)symbol[end - 1]))
		end--;
	end = end && end < *length && symbol[end - 1] == '.' ? end - 1 : *length;
	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		size_t size = strlen(marks[i]);
		if (end > size && !memcmp(symbol + end - size, marks[i], size)) {
			*length = end - size;
			return true;
		}
	}
	return false;
}

size_t symbol_stem_length(const char *symbol)
{
	size_t length = strnlen(symbol, NAME_MOST_BYTES);
	const char *version = memchr(symbol, '@', length);
	if (version && version > symbol)
		length = version - symbol;
	if (memchr(symbol, '.', length))
		while (strip_suffix(symbol, &length))
			;
	return length;
}

static void on_tick(int signal)
{
	(void)signal;
	if (ticks_left && !--ticks_left)
		siglongjmp(escape, ESCAPE_TOO_SLOW);
}

static bool start_timer(struct demangler *demangler)
{
	if (demangler->has_timer)
		return true;
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, TICK_SIGNAL);
	struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART | SA_NODEFER};
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
	event._sigev_un._tid = gettid();
	demangler->has_timer = !sigaction(TICK_SIGNAL, &action, NULL) &&
	                       !pthread_sigmask(SIG_UNBLOCK, &signals, NULL) &&
	                       !timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &demangler->timer);
	struct itimerspec period = {{0, TICK_NS}, {0, TICK_NS}};
	return demangler->has_timer && !timer_settime(demangler->timer, 0, &period, NULL);
}

// The output has its room already: nothing may be allocated where the timer can interrupt.
static void on_text(const char *text, size_t length, void *context)
{
	struct buffer *output = context;
	if (length > DEMANGLED_MOST_BYTES - output->count)
		siglongjmp(escape, ESCAPE_TOO_LONG);
	buffer_add(output, text, length);
}

// The C++ printer keeps, on the stack, a copy of each template for each reference to a template parameter.
static bool fits_stack(const char *mangled)
{
	size_t templates = 0, references = 0;
	for (const char *at = mangled; *at; at++) {
		templates += *at == 'I';
		references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
	}
	return templates * references <= MOST_SCOPE_COPIES;
}

static bool call_libiberty(const char *mangled, struct buffer *output)
{
	// Rust's older symbols are valid C++ ones too, so Rust goes first.
	if (rust_demangle_callback(mangled, 0, on_text, output))
		return true;
	output->count = 0;
	// libiberty's own limit would refuse every symbol over 1 KiB, which templates reach easily.
	return fits_stack(mangled) && cplus_demangle_v3_callback(mangled, DMGL_NO_RECURSE_LIMIT, on_text, output);
}

static bool run_guarded(struct demangler *demangler)
{
	const char *mangled = buffer_text(&demangler->input);
	switch (sigsetjmp(escape, 0)) {
	case ESCAPE_TOO_LONG:
		ticks_left = 0;
		return false;
	case ESCAPE_TOO_SLOW:
		demangler->overruns++;
		return false;
	default:
		ticks_left = 2;
		bool done = call_libiberty(mangled, &demangler->output);
		ticks_left = 0;
		return done;
	}
}

const char *demangle(struct demangler *demangler, const char *symbol, struct arena *arena)
{
	size_t length = symbol_stem_length(symbol);
	if (symbol_is_mangled(symbol) && demangler->overruns < MOST_OVERRUNS && start_timer(demangler)) {
		demangler->input.count = demangler->output.count = 0;
		// A C++ symbol ends with its parameters, which are not read, so a cut one often still gives its name.
		buffer_add(&demangler->input, symbol, MIN(length, MANGLED_MOST_BYTES));
		vec_reserve(&demangler->output, DEMANGLED_MOST_BYTES);
		if (run_guarded(demangler) && demangler->output.count)
			return arena_text(arena, demangler->output.items, demangler->output.count);
	}
	return arena_text(arena, symbol, length);
}

void demangler_cleanup(struct demangler *demangler)
{
	if (EXCHANGE(demangler->has_timer, false))
		timer_delete(demangler->timer);
	buffer_cleanup(&demangler->input);
	buffer_cleanup(&demangler->output);
}
