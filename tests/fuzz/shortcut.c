#include "support/unit.h"

#include "base/buffer.h"
#include "record/input/shortcut.h"

// Whatever is accepted means the same in its usual spelling.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, data, size);
	struct shortcut_keys keys, again;
	struct error err;
	if (shortcut_parse(buffer_text(&text), &keys, &err) &&
	    (!shortcut_parse(keys.text, &again, &err) || again.key != keys.key || again.modifiers != keys.modifiers))
		abort();
	return 0;
}
