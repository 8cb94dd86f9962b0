// Operations on the registry, as operations on files that hold configuration. A value is a name below its key.
#include "import/etl/kernel/paths.h"
#include "import/etl/kernel/status.h"

// By opcode.
static const struct operation {
	const char *op, *call;
	bool changes;
} operations[] = {
        [10] = {"open", "RegCreateKey"},         [11] = {"open", "RegOpenKey"},
        [12] = {"delete", "RegDeleteKey", true}, [13] = {"stat", "RegQueryKey"},
        [14] = {"write", "RegSetValue", true},   [15] = {"delete", "RegDeleteValue", true},
        [16] = {"read", "RegQueryValue"},        [17] = {"list", "RegEnumerateKey"},
        [18] = {"list", "RegEnumerateValueKey"}, [19] = {"read", "RegQueryMultipleValue"},
        [20] = {"touch", "RegSetInformation"},   [21] = {"sync", "RegFlush"},
        [27] = {"close", "RegCloseKey"},         [28] = {"chmod", "RegSetSecurity", true},
        [29] = {"stat", "RegQuerySecurity"},
};

struct access {
	int64_t duration_ns;
	uint32_t status;
	uint64_t key;
	const char *name;
};

static struct access take_access(struct reading *reading)
{
	struct access access;
	if (reading->record->version >= 2) {
		access.duration_ns = take_duration(reading, LONGEST_WAIT_NS);
		access.status = (uint32_t)cursor_u64(&reading->in);
		access.key = take_pointer(reading);
	} else {
		access.duration_ns = UNKNOWN_I64;
		access.status = (uint32_t)take_pointer(reading);
		access.key = take_pointer(reading);
		cursor_take(&reading->in, 12);
	}
	access.name = take_wide(reading);
	return access;
}

static bool read_key_name(struct reading *reading)
{
	struct access access = take_access(reading);
	if (!reading->in.failed)
		etl_path_name(reading->etl, access.key, access.name, reading->variant);
	return !reading->in.failed;
}

static bool read_operation(struct reading *reading)
{
	struct etl *etl = reading->etl;
	const struct operation *operation = &operations[reading->record->opcode];
	struct access access = take_access(reading);
	if (reading->in.failed)
		return false;
	struct file_operation_event event = {
	        reading->record->time_ns,
	        access.duration_ns,
	        .is_config = true,
	        .changes = operation->changes,
	        .thread = etl_thread(etl, reading->record),
	        .op = etl_word(etl, operation->op),
	        .call = etl_word(etl, operation->call),
	        .path = etl_path_below(etl, etl_path_of(etl, access.key), access.name),
	        .stack = etl_stack(etl, reading->record),
	        .offset = UNKNOWN_I64,
	        .size = UNKNOWN_I64,
	        .asked_size = UNKNOWN_I64,
	};
	etl_set_outcome(etl, &event, access.status);
	backlog_add(&etl->backlog, EVENT_file_operation, &event);
	return true;
}

static const struct etl_handler handlers[] = {
        {GROUP_REGISTRY, 10, 1, "Registry/Create", read_operation},
        {GROUP_REGISTRY, 11, 1, "Registry/Open", read_operation},
        {GROUP_REGISTRY, 12, 1, "Registry/Delete", read_operation},
        {GROUP_REGISTRY, 13, 1, "Registry/Query", read_operation},
        {GROUP_REGISTRY, 14, 1, "Registry/SetValue", read_operation},
        {GROUP_REGISTRY, 15, 1, "Registry/DeleteValue", read_operation},
        {GROUP_REGISTRY, 16, 1, "Registry/QueryValue", read_operation},
        {GROUP_REGISTRY, 17, 1, "Registry/EnumerateKey", read_operation},
        {GROUP_REGISTRY, 18, 1, "Registry/EnumerateValueKey", read_operation},
        {GROUP_REGISTRY, 19, 1, "Registry/QueryMultipleValue", read_operation},
        {GROUP_REGISTRY, 20, 1, "Registry/SetInformation", read_operation},
        {GROUP_REGISTRY, 21, 1, "Registry/Flush", read_operation},
        {GROUP_REGISTRY, 22, 1, "Registry/KCBCreate", read_key_name, NAMING_LIVES},
        {GROUP_REGISTRY, 23, 1, "Registry/KCBDelete", read_key_name, NAMING_ENDS},
        {GROUP_REGISTRY, 24, 1, "Registry/KCBRundownBegin", read_key_name, NAMING_LIVES},
        {GROUP_REGISTRY, 25, 1, "Registry/KCBRundownEnd", read_key_name, NAMING_LIVES},
        {GROUP_REGISTRY, 27, 1, "Registry/Close", read_operation},
        {GROUP_REGISTRY, 28, 1, "Registry/SetSecurity", read_operation},
        {GROUP_REGISTRY, 29, 1, "Registry/QuerySecurity", read_operation},
};

const struct etl_subject etl_registry_subject = {handlers, COUNT_OF(handlers)};
