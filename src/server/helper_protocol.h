// What the recorder page's server, which is not root, asks of its helper, which is. They share a stream of bytes.
//
// The helper begins with a reply that says whether it can work, and then gives one for each request. A request has no
// place for a path or a command: every file is made, and every .wprp file read, in the folder that it was started for.
#pragma once

#include "control/protocol.h"

// `wholetrace view HELPER_OPTION FOLDER` is the helper.
#define HELPER_OPTION "--root-helper"

enum helper_verb {
	HELPER_STATUS,
	HELPER_START,
	HELPER_SAVE,
	HELPER_STOP,
	HELPER_CANCEL,
};

// Every member but the first is text, as the commands take it, or empty.
struct helper_request {
	uint32_t verb;
	char name[LONGEST_RECORDING_NAME + 1];
	char profile[2 * NAME_MAX + 2], detail[16], mode[16];
	char size[32], frequency[32], buffer[32], pid[1024], shortcut[64];
	char note[LONGEST_NOTE_BYTES + 1];
};

#define HELPER_TEXTS(T) T(name) T(profile) T(detail) T(mode) T(size) T(frequency) T(buffer) T(pid) T(shortcut) T(note)

// `count` of struct recording_status follow it: every recording, or the trace that was saved.
struct helper_reply {
	uint32_t version, count;
	bool done;
	struct error error;
	char notice[1024]; // the last thing that was cleared or recovered
};
