#include "report/wpa/tables.h"

#include <ctype.h>
#include <strings.h>

// clang-format off
#define COLUMNS(...) (const struct wpa_column[]){__VA_ARGS__, {0}}
#define PROCESS {"Process", "process", WPA_PROCESS, "pid"}, {"Process Name", "process"}, {"Process ID", "pid"}
#define THREAD PROCESS, {"Thread ID|Thread", "tid"}, {"Thread Name", "thread"}
#define COUNT {"Count", "count", WPA_COUNT}
#define STACK(names) {names, "stack"}, {"Stack Tag", "stack_tag"}

const struct wpa_table wpa_tables[] = {
	{"b855361e-7be0-4bc8-a754-3e8507715ca5", "CPU Usage (Sampled)", "samples", NULL, COLUMNS(
		THREAD, STACK("Stack"), {"Module", "module"}, {"Function", "function"}, {"Address|Image RVA", "address"},
		{"Source File Name", "file"}, {"Source Line Number", "line"}, {"CPU", "cpu"}, {"TimeStamp", "time_ns"},
		{"Count|All Count", "count", WPA_COUNT}, {"Weight|Weight (in view)", "weight_ns"},
		{"% Weight", "weight_ns", WPA_PERCENT},
		{"DPC/ISR", "iif(interrupt_ns > 0, 'DPC', 'Regular CPU')", WPA_CONDITION})},
	{"c58f5fea-0319-4046-932d-e695ebe20b47", "CPU Usage (Precise)", "switches", NULL, COLUMNS(
		{"New Process", "process", WPA_PROCESS, "pid"}, {"New Process Name", "process"}, {"New Thread Id", "tid"},
		{"New Thread Name", "thread"}, {"New Thread Stack", "stack"}, {"New Thread Stack Tag", "stack_tag"},
		{"Readying Process", "waker_process", WPA_PROCESS, "waker_pid"}, {"Readying Process Name", "waker_process"},
		{"Readying Thread Id", "waker_tid"}, {"Readying Thread Name", "waker_thread"},
		{"Ready Thread Stack", "waker_stack"}, {"Ready Thread Stack Tag", "waker_stack_tag"},
		{"ReadyThreadInDPC", "waker_kind"}, COUNT, {"Count:Waits", "count(waker_kind)", WPA_COUNT},
		{"Waits", "wait_ns", .unit = "us"}, {"Ready", "ready_ns", .unit = "us"}, {"Switch-In Time", "time_ns"},
		{"Last Switch-Out Time", "switch_out_ns"}, {"New Switch-In Time", "on_cpu_ns", .unit = "us"},
		{"New Prev State|New Prev Wait Reason", "state"}, {"New In Pri", "priority"}, {"Cpu", "cpu"},
		{"CPU Usage|CPU Usage (in view)", "run_ns"}, {"% CPU Usage", "run_ns", WPA_PERCENT},
		{"Time Since Last", "wait_ns + ready_ns", WPA_CONDITION, .unit = "us"},
		{"Ready Time", "time_ns - ready_ns", WPA_CONDITION, .unit = "s"},
		{"Next Switch-Out Time", "time_ns + on_cpu_ns", WPA_CONDITION, .unit = "s"})},
	{NULL, "DPC/ISR", "interrupts", NULL, COLUMNS(
		{"Type|DPC Type", "kind"}, {"Module", "module"}, {"Function", "function"}, {"CPU", "cpu"},
		{"Enter Time", "time_ns"}, {"Exclusive Duration|Duration (Fragmented)", "duration_ns"},
		{"Inclusive Duration", "elapsed_ns"}, {"Count (DPCs/ISRs)", "count", WPA_COUNT})},
	{"12c5387c-58ca-45d4-a5c6-450475c30e06", "Disk Usage", "disk_io", NULL, COLUMNS(
		THREAD, {"IO Type", "op"}, {"Path Name|Path Tree", "path"}, STACK("IO Init Stack"), {"Size", "size"},
		{"IO Time", "duration_ns", .unit = "us"}, {"Disk Service Time", "service_ns", .unit = "us"},
		{"Init Time", "time_ns"}, {"Complete Time", "end_ns"}, {"Priority", "priority"}, {"Disk", "disk"},
		{"Min Offset", "offset"}, {"QD/I", "queue_depth"}, COUNT)},
	{"e2a7d340-0dbd-4f24-8b26-e5388eeaf562", "File I/O", "file_io", NULL, COLUMNS(
		THREAD, {"Event Type", "op"}, {"Event SubType", "call"}, {"File Path|File Name", "path"}, STACK("Stack"),
		{"Size", "size"}, {"Offset", "offset"}, {"Duration", "duration_ns", .unit = "us"}, {"Result", "result"},
		{"Start", "time_ns"}, {"End", "time_ns + duration_ns", WPA_CONDITION, .unit = "s"}, COUNT)},
	{NULL, "Registry", "config_access", NULL, COLUMNS(
		THREAD, {"Operation", "op"}, {"Entire Key", "path"}, STACK("Stack"), {"Result", "result"}, {"Time", "time_ns"},
		COUNT)},
	{"7c60aeff-a47f-4ba8-942c-d2b154087ab9", "Hard Faults", "faults", "hard", COLUMNS(
		THREAD, STACK("Stack"), {"File Name|Path Tree", "path"}, {"Virtual Address", "address"},
		{"File Offset", "offset"}, {"IO Time", "duration_ns", .unit = "us"}, {"Log Time", "time_ns"}, COUNT)},
	{"1a64d983-f796-45f8-aa64-ac50b95d0e45", "Heap Allocations", "heap", NULL, COLUMNS(
		THREAD, {"Type", "class"}, STACK("Stack"), {"Address", "address"}, {"AllocTime", "time_ns"},
		{"FreeTime", "freed_ns"}, {"LifeTime", "lifetime_ns"}, {"Is Realloc", "op"}, COUNT, {"Size", "size"},
		{"Impacting Size", "impact"})},
	{"e6a4a964-3a87-46ef-9762-f9d9b9208051", "VirtualAlloc Commit LifeTimes", "vm", NULL, COLUMNS(
		PROCESS, {"Committing ThreadId", "tid"}, {"Type", "class"}, STACK("Commit Stack"),
		{"Decommit Stack", "freed_stack"}, {"Address", "address"}, {"Commit LifeTime", "lifetime_ns"},
		{"Commit Time", "time_ns"}, {"Decommit Time", "freed_ns"}, {"Count", "distinct(allocation)", WPA_COUNT},
		{"Size", "size"}, {"Impacting Size", "impact"})},
	{"04f69f98-176e-4d1c-b44e-97f734996ab8", "Generic Events", "events", NULL, COLUMNS(
		THREAD, {"Provider Name", "provider"}, {"Task Name|Event Name", "name"}, {"Opcode Name", "kind"},
		{"Cpu", "cpu"}, STACK("Stack"), {"Message", "subject"}, {"Field 1", "fields"}, {"Time", "time_ns"}, COUNT)},
	{"b186f02d-8d06-4bbb-9ad1-abf7985fb61a", "Processes", "processes", NULL, COLUMNS(
		PROCESS, {"Parent Process ID", "parent_pid"}, {"Session ID", "session_id"}, {"Lifetime", "origin"},
		{"Command Line", "command_line"},
		{"Exit Code", "exit_code"}, {"Start Time", "start_ns"}, {"End Time", "end_ns"},
		{"Duration", "end_ns - start_ns", WPA_CONDITION, .unit = "s"}, COUNT)},
	{"3c18eb9c-2211-4988-bf94-bb029e4ce96e", "Window in Focus", "events", "provider = 'input' AND name = 'focus'", COLUMNS(
		THREAD, {"Duration", "duration_ns"}, {"Start Time", "time_ns"},
		{"End Time", "time_ns + duration_ns", WPA_CONDITION, .unit = "s"}, COUNT)},
	{"1ce7fd53-2344-4ea8-acd6-1a0722a51427", "Regions of Interest", "regions", NULL, COLUMNS(
		{"Region|Region Friendly Name", "region"}, {"Instance Name", "label"},
		{"Start Process", "process", WPA_PROCESS, "pid"}, {"Stop Process", "stop_process"}, {"Start Thread", "tid"},
		{"Stop Thread", "stop_tid"}, {"Duration", "duration_ns"}, {"Start Time", "time_ns"},
		{"Stop Time", "time_ns + duration_ns", WPA_CONDITION, .unit = "s"}, COUNT)},
	{NULL, "Marks", "marks", NULL, COLUMNS({"Mark", "text"}, {"Time", "time_ns"})},
	{"920e6241-3dea-46c4-8e4f-04ce08f62c0a", "UI Delays"},
	{0},
};
// clang-format on

// Whether `typed` is the name that `name` starts with.
static bool is_same(const char *name, const char *typed)
{
	for (;; name++, typed++) {
		name += strspn(name, " ");
		typed += strspn(typed, " {}");
		if (!*name || *name == '|')
			return !*typed;
		if (tolower((unsigned char)*name) != tolower((unsigned char)*typed))
			return false;
	}
}

const struct wpa_table *wpa_table_find(const char *guid)
{
	for (const struct wpa_table *table = wpa_tables; guid && table->name; table++)
		if (table->guid && is_same(table->guid, guid))
			return table;
	return NULL;
}

const struct wpa_column *wpa_column_find(const struct wpa_table *table, const char *name)
{
	for (const struct wpa_column *column = table->columns; column->names; column++)
		for (const char *at = column->names; at; at = strchr(at + 1, '|'))
			if (is_same(at + (*at == '|'), name))
				return column;
	return NULL;
}

double wpa_unit_scale(const char *unit)
{
	static const struct {
		const char *name;
		double scale;
	} units[] = {{"ns", 1}, {"us", 1e3},    {"µs", 1e3},    {"ms", 1e6},   {"s", 1e9},
	             {"B", 1},  {"KB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}};
	for (size_t i = 0; unit && i < COUNT_OF(units); i++)
		if (!strcasecmp(unit, units[i].name))
			return units[i].scale;
	return 0;
}

enum column_type wpa_column_type(const struct wpa_table *table, const struct wpa_column *column)
{
	const struct table_decl *decl;
	int index =
	        table_decl_find(table->ours, &decl, &(struct error){0}) ? column_decl_index(decl, column->ours) : -1;
	if (column->kind == WPA_COUNT || column->kind == WPA_PERCENT)
		return column->kind == WPA_COUNT ? TYPE_COUNT : TYPE_PERCENT;
	return index >= 0 ? decl->columns[index].type : column->unit ? TYPE_DURATION : TYPE_TEXT;
}

const char *wpa_column_unit(const struct wpa_table *table, const struct wpa_column *column)
{
	enum column_type type = wpa_column_type(table, column);
	return column->unit            ? column->unit
	       : type == TYPE_DURATION ? "ms"
	       : type == TYPE_TIME     ? "s"
	       : type == TYPE_BYTES    ? "B"
	                               : NULL;
}
