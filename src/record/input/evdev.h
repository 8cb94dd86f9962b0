// The keys and buttons of all input devices, also of those that are plugged in later. No device is grabbed, so other
// programs see what they always would. One thread calls.
#pragma once

#include <linux/input.h>
#include <stdint.h>

#include "base/error.h"

struct evdev;

struct evdev_key {
	int64_t time_ns; // by the probes' clock
	uint16_t code;   // KEY_ or BTN_
	bool overrun;    // this is no key, but says that the kernel has dropped some
};

enum {
	EVDEV_CTRL = 1,
	EVDEV_ALT = 2,
	EVDEV_SHIFT = 4,
	EVDEV_SUPER = 8
};

bool evdev_open(struct evdev **evdev_out, struct error *err);

// Readable when evdev_read has work.
int evdev_fd(const struct evdev *evdev);

// Calls `pressed` for each key that has gone down, with the modifiers then held on any device. Never blocks.
void evdev_read(struct evdev *evdev, void (*pressed)(void *context, const struct evdev_key *key, unsigned modifiers),
                void *context);

void evdev_free(struct evdev *evdev);
DEFINE_CLEANUP(evdev, evdev_free)
