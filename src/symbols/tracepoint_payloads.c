#include "symbols/tracepoint_payloads.h"

#include <fnmatch.h>

static bool matches_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, FNM_EXTMATCH | FNM_CASEFOLD))
		patterns++;
	return *patterns;
}

// `place` is GROUP:NAME:FIELD. Bytes count as a payload unless they are known to be something else.
static bool is_payload(const struct tracepoint_field *field, const char *place)
{
	static const char *const harmless_bytes[] = {"*:*@(addr|addr_v6|mac|bssid|uuid|guid|fsid|mask)",
	                                             "*:@(src|dst|gw|gw4|gw6|grp)",
	                                             "@(nvme|scsi|ufs|target):*:@(cdw10|cmnd|cdb|tsf)", NULL};
	static const char *const buffers[] = {"*:?(*_)@(buf|buffer|data|payload|packet|pkt|frame|dump|line|report)",
	                                      NULL};
	// A keyboard, or a guest's, is read through these a word at a time.
	static const char *const words[] = {
	        "@(gpio|regmap|rwmmio|hid*|input|serio|i2c*|smbus|spi*):*:@(val|value|data|*code|key)",
	        "kvm:kvm_@(pio|mmio):val", NULL};
	if (field->meaning == MEANS_BYTES)
		return !matches_any(place, harmless_bytes);
	return matches_any(place, field->meaning == MEANS_TEXT || field->meaning == MEANS_ARRAY ? buffers : words);
}

void tracepoint_find_payloads(struct tracepoint_format *format, const char *name)
{
	VEC_FOR(field, &format->fields) {
		SCOPED(mem) char *place = mem_printf("%s:%s", name, field->name);
		field->is_payload = is_payload(field, place);
	}
}
