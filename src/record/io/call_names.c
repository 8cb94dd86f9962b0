#include "record/io/call_names.h"

#include "base/mem.h"

static const char *const names_64[] = {
#include "call_names_64.inc"
};

static const char *const names_32[] = {
#include "call_names_32.inc"
};

// Those that are newer than the headers of Linux 6.1. Most have one number in both widths.
enum {
	FIRST_RECENT_64 = 335,
	FIRST_RECENT = 451
};
static const char *const recent_names_64[] = {"uretprobe", "uprobe"};
static const char *const recent_names[] = {
        "cachestat",        "fchmodat2",      "map_shadow_stack", "futex_wake",        "futex_wait",
        "futex_requeue",    "statmount",      "listmount",        "lsm_get_self_attr", "lsm_set_self_attr",
        "lsm_list_modules", "mseal",          "setxattrat",       "getxattrat",        "listxattrat",
        "removexattrat",    "open_tree_attr", "file_getattr",     "file_setattr",      "listns",
};

const char *call_name(bool is_32_bit, uint32_t number)
{
	const char *const *names = is_32_bit ? names_32 : names_64;
	if (number < (is_32_bit ? COUNT_OF(names_32) : COUNT_OF(names_64)) && names[number])
		return names[number];
	if (!is_32_bit && number - FIRST_RECENT_64 < COUNT_OF(recent_names_64))
		return recent_names_64[number - FIRST_RECENT_64];
	return number - FIRST_RECENT < COUNT_OF(recent_names) ? recent_names[number - FIRST_RECENT] : NULL;
}
