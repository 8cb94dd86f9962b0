#include "record/input/shortcut.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/suggest.h"
#include "record/input/evdev.h"

struct shortcut {
	struct shortcut_keys keys;
	struct evdev *evdev;
	bool pressed;
};

struct key_name {
	const char *name;
	uint16_t code;
	uint8_t modifier;
	bool types; // alone, or with Shift, it is part of ordinary typing
};

// clang-format off
#define TYPING(name) {#name, KEY_##name, .types = true}
#define FUNCTION(number) {"F" #number, KEY_F##number}
// A key's first name is its usual one, and the modifiers are in their usual order.
static const struct key_name key_names[] = {
	{"Ctrl", .modifier = EVDEV_CTRL}, {"Alt", .modifier = EVDEV_ALT}, {"Shift", .modifier = EVDEV_SHIFT},
	{"Super", .modifier = EVDEV_SUPER}, {"Control", .modifier = EVDEV_CTRL}, {"Win", .modifier = EVDEV_SUPER},
	{"Meta", .modifier = EVDEV_SUPER},
	TYPING(A), TYPING(B), TYPING(C), TYPING(D), TYPING(E), TYPING(F), TYPING(G), TYPING(H), TYPING(I), TYPING(J),
	TYPING(K), TYPING(L), TYPING(M), TYPING(N), TYPING(O), TYPING(P), TYPING(Q), TYPING(R), TYPING(S), TYPING(T),
	TYPING(U), TYPING(V), TYPING(W), TYPING(X), TYPING(Y), TYPING(Z), TYPING(0), TYPING(1), TYPING(2), TYPING(3),
	TYPING(4), TYPING(5), TYPING(6), TYPING(7), TYPING(8), TYPING(9),
	FUNCTION(1), FUNCTION(2), FUNCTION(3), FUNCTION(4), FUNCTION(5), FUNCTION(6), FUNCTION(7), FUNCTION(8),
	FUNCTION(9), FUNCTION(10), FUNCTION(11), FUNCTION(12),
	{"Space", KEY_SPACE, .types = true}, {"Enter", KEY_ENTER, .types = true}, {"Return", KEY_ENTER, .types = true},
	{"Tab", KEY_TAB, .types = true}, {"Backspace", KEY_BACKSPACE, .types = true},
	{"Esc", KEY_ESC}, {"Escape", KEY_ESC}, {"Insert", KEY_INSERT}, {"Delete", KEY_DELETE}, {"Del", KEY_DELETE},
	{"Home", KEY_HOME}, {"End", KEY_END}, {"PageUp", KEY_PAGEUP}, {"PageDown", KEY_PAGEDOWN},
	{"Up", KEY_UP}, {"Down", KEY_DOWN}, {"Left", KEY_LEFT}, {"Right", KEY_RIGHT},
	{"Print", KEY_SYSRQ}, {"ScrollLock", KEY_SCROLLLOCK}, {"Pause", KEY_PAUSE}, {"Menu", KEY_COMPOSE},
};
// clang-format on

static bool find_key(const char *typed, const struct key_name **key_out, struct error *err)
{
	const char *names[COUNT_OF(key_names)];
	for (size_t i = 0; i < COUNT_OF(key_names); i++) {
		names[i] = key_names[i].name;
		*key_out = &key_names[i];
		if (!strcasecmp(typed, names[i]))
			return true;
	}
	return fail_unknown(err, "key", typed, names, COUNT_OF(names));
}

static void spell(struct shortcut_keys *keys)
{
	SCOPED(buffer) struct buffer text = {0};
	const struct key_name *key = key_names;
	for (unsigned left = keys->modifiers; key->code != keys->key; left &= ~key++->modifier)
		if (left & key->modifier)
			buffer_printf(&text, "%s+", key->name);
	snprintf(keys->text, sizeof(keys->text), "%s%s", buffer_text(&text), key->name);
}

bool shortcut_parse(const char *text, struct shortcut_keys *keys_out, struct error *err)
{
	static const char separators[] = "+- \t\r\n";
	SCOPED(mem) char *words = mem_strdup(text);
	struct shortcut_keys keys = {0};
	bool types = false;
	char *rest;
	for (char *word = strtok_r(words, separators, &rest); word; word = strtok_r(NULL, separators, &rest)) {
		const struct key_name *key;
		if (!find_key(word, &key, err))
			return false;
		if (key->code && keys.key)
			return fail_usage(err, "the shortcut '%.100s' has two keys: give one, as in ctrl+alt+r", text);
		keys.modifiers |= key->modifier;
		keys.key |= key->code;
		types |= key->types;
	}
	if (!keys.key)
		return fail_usage(err, "the shortcut '%.100s' has no key: write it as in ctrl+alt+r", text);
	// It would also tell whoever reads the traces when that key was typed.
	if (types && !(keys.modifiers & ~EVDEV_SHIFT))
		return fail_usage(err, "the shortcut '%.100s' is ordinary typing: add ctrl, alt or super", text);
	spell(&keys);
	*keys_out = keys;
	return true;
}

bool shortcut_open(const struct shortcut_keys *keys, struct shortcut **shortcut_out, struct error *err)
{
	struct evdev *evdev;
	if (!evdev_open(&evdev, err))
		return false;
	*shortcut_out = mem_copy(&(struct shortcut){*keys, evdev}, sizeof(struct shortcut));
	return true;
}

int shortcut_fd(const struct shortcut *shortcut)
{
	return evdev_fd(shortcut->evdev);
}

static void compare(void *context, const struct evdev_key *key, unsigned modifiers)
{
	struct shortcut *shortcut = context;
	shortcut->pressed |= !key->overrun && key->code == shortcut->keys.key && modifiers == shortcut->keys.modifiers;
}

bool shortcut_pressed(struct shortcut *shortcut)
{
	evdev_read(shortcut->evdev, compare, shortcut);
	return EXCHANGE(shortcut->pressed, false);
}

void shortcut_free(struct shortcut *shortcut)
{
	evdev_free(shortcut->evdev);
	free(shortcut);
}
