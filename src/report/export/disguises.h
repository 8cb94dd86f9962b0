// Stand-ins for private text. Equal text gets an equal stand-in, so grouping still works. They are numbered as they
// come, and so say nothing of what they stand for. A zeroed set is empty. Each result is valid until the next call.
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

struct disguises {
	struct strings secrets; // names of users and hosts, in lower case
	size_t longest_secret;
	struct strings places, texts;
	struct buffer result, scratch;
};

// Notes the name of a user or host, or a list of them, for disguise_name.
void disguises_learn_name(struct disguises *disguises, const char *name);

// The same for the owners of any home folders that the text mentions.
void disguises_learn_homes(struct disguises *disguises, const char *text);

// `/name1/name2/name3.txt`, with a common extension kept.
const char *disguise_path(struct disguises *disguises, struct string path);

// `text4`, or as a path if it starts like one.
const char *disguise_text(struct disguises *disguises, struct string text);

// Keeps the name of a program, function or event, but for the paths, URLs, addresses and learned names within it.
const char *disguise_name(struct disguises *disguises, const char *name);

void disguises_cleanup(struct disguises *disguises);
