// A keyboard and mouse made through uinput, for the virtual machine. It acts on each byte of its input, and answers.
//
//   +  plug in    k  type the letters Q and Z, with a repeat    b  click and move
//   -  unplug     s  press Ctrl+Alt+R                           n  press near misses of that
#include <fcntl.h>
#include <linux/uinput.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

static int device;

static void plug_in(void)
{
	device = open("/dev/uinput", O_WRONLY);
	REQUIRE(device >= 0 && !ioctl(device, UI_SET_EVBIT, EV_KEY) && !ioctl(device, UI_SET_EVBIT, EV_REL));
	REQUIRE(!ioctl(device, UI_SET_RELBIT, REL_X) && !ioctl(device, UI_SET_KEYBIT, BTN_LEFT));
	for (int key = KEY_ESC; key <= KEY_RIGHTALT; key++)
		REQUIRE(!ioctl(device, UI_SET_KEYBIT, key));
	REQUIRE(!ioctl(device, UI_DEV_SETUP, &(struct uinput_setup){.name = "Test keyboard"}));
	REQUIRE(!ioctl(device, UI_DEV_CREATE));
}

static void emit(int type, int code, int value)
{
	struct input_event events[] = {{.type = type, .code = code, .value = value}, {.type = EV_SYN}};
	REQUIRE(write(device, events, sizeof(events)) == sizeof(events));
}

// The list ends with 0.
static void press_together(const int *keys)
{
	for (const int *key = keys; *key; key++)
		emit(EV_KEY, *key, 1);
	emit(EV_KEY, keys[0], 2);
	for (const int *key = keys; *key; key++)
		emit(EV_KEY, *key, 0);
}

#define PRESS(...) press_together((const int[]){__VA_ARGS__, 0})

static void act(int order)
{
	if (order == '+') {
		plug_in();
	} else if (order == '-') {
		close(device);
	} else if (order == 'k') {
		PRESS(KEY_Q);
		PRESS(KEY_Z);
	} else if (order == 'b') {
		PRESS(BTN_LEFT);
		for (int i = 0; i < 500; i++)
			emit(EV_REL, REL_X, 1);
	} else if (order == 's') {
		PRESS(KEY_RIGHTCTRL, KEY_LEFTALT, KEY_R);
	} else if (order == 'n') {
		PRESS(KEY_R);
		PRESS(KEY_LEFTCTRL, KEY_R);
		PRESS(KEY_LEFTCTRL, KEY_LEFTALT, KEY_LEFTSHIFT, KEY_R);
	}
}

int main(void)
{
	report("%s", "");
	for (int order; (order = getchar()) != EOF;) {
		long long before_ns = clock_ns(CLOCK_BOOTTIME);
		act(order);
		report(", \"before_ns\": %lld, \"after_ns\": %lld", before_ns, (long long)clock_ns(CLOCK_BOOTTIME));
	}
	return 0;
}
