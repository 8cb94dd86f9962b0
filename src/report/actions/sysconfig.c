// Each part is a few facts of the trace, or the rows of a query.
#include "query/sql.h"
#include "report/action.h"
#include "report/cell.h"
#include "report/fields.h"

#define FACTS(pairs) \
	"WITH wanted(label, fact) AS (VALUES " pairs ") SELECT label, value FROM wanted CROSS JOIN stats ON name = fact"
#define DEVICES(prefix) "SELECT substr(name, length('" prefix "') + 1), value FROM stats WHERE name GLOB '" prefix "*'"
#define FIELD(name) "json_extract(fields, '$." name "')"
#define HOST FIELD("ProcessName") " || ' (' || " FIELD("ProcessID") " || ')'"
#define WINDOWS_CONFIG(part, columns) "SELECT " columns " FROM events WHERE name = 'SystemConfig/" part "' "

static const struct part {
	const char *option, *title, *element;
	const char *query; // of names and values
} parts[] = {
        {"netidentity", "Network Identity", "NetIdentity", FACTS("('Computer Name', 'host')")},
        {"build", "Build", "Build",
         FACTS("('Product Name', 'os'), ('OS Version', 'kernel'), ('Build Lab', 'kernel_build'), "
               "('Architecture', 'architecture'), ('System Model', 'machine')")},
        {"cpu", "CPU Configuration", "CPU", FACTS("('Processor Name', 'cpu_model'), ('Number of Processors', 'cpus')")},
        {"memory", "Memory Configuration", "Memory",
         FACTS("('Memory Size', 'memory_bytes'), ('Swap Size', 'swap_bytes'), ('Page Size', 'page_bytes')")},
        {"etw", "Recording", "Recording",
         FACTS("('Recorder', 'recorder'), ('Sources', 'sources'), ('Stacks', 'stacks'), ('Scope', 'scope'), "
               "('Sampling Frequency', 'sample_hz')")},
        {"power", "Power Configuration", "Power",
         FACTS("('Frequency Governor', 'cpu_governor'), ('Sleep States', 'sleep_states')")},
        {"disk", "Disk Configuration", "Disks", DEVICES("disk.")},
        {"video", "Video Configuration", "Video", DEVICES("video.")},
        {"nic", "NIC Configuration", "NICs", DEVICES("nic.")},
        {"irq", "IRQ Configuration", "IRQs",
         "SELECT DISTINCT number, name FROM interrupts WHERE kind = 'irq' AND number IS NOT NULL AND name <> 'ISR' "
         "UNION " WINDOWS_CONFIG("IRQ", FIELD("IRQNum") ", " FIELD("DeviceDescription")) "ORDER BY 1, 2"},
        {"services", "Services", "Services",
         "SELECT replace(cgroup, rtrim(cgroup, replace(cgroup, '/', '')), ''), process || ' (' || min(pid) || ')' "
         "FROM processes WHERE cgroup GLOB '*.service' GROUP BY cgroup "
         "UNION " WINDOWS_CONFIG("Services", FIELD("ServiceName") ", " HOST) "AND " FIELD("ProcessID") " ORDER BY 1"},
};

static void add_cell(const struct result *result, size_t row, size_t column, bool as_xml, struct buffer *line)
{
	SCOPED(buffer) struct buffer text = {0};
	cell_add_exact(as_xml ? line : &text, result->model, result_get(result, row, column),
	               as_xml ? SYNTAX_XML : SYNTAX_TERMINAL);
	field_add_plain(line, string_in(&text));
}

static void write_xml(const struct part *part, const struct result *result, struct output *out)
{
	fields_print(out, "  <%s>", part->element);
	for (size_t row = 0; row < result->row_count; row++) {
		buffer_add_text(&out->pending, "    <Item Name=\"");
		add_cell(result, row, 0, true, &out->pending);
		buffer_add_text(&out->pending, "\">");
		add_cell(result, row, 1, true, &out->pending);
		fields_print(out, "</Item>");
	}
	fields_print(out, "  </%s>", part->element);
}

static void write_text(const struct part *part, const struct result *result, struct output *out)
{
	enum {
		LABEL_WIDTH = 24
	};
	action_start_part(out);
	fields_print(out, "%s:", part->title);
	if (!result->row_count)
		fields_print(out, "    none in this trace");
	for (size_t row = 0; row < result->row_count; row++) {
		size_t start = out->pending.count;
		buffer_add_text(&out->pending, "    ");
		add_cell(result, row, 0, false, &out->pending);
		text_add_spaces(&out->pending, LABEL_WIDTH - MIN(out->pending.count - start, LABEL_WIDTH));
		buffer_add_text(&out->pending, " : ");
		add_cell(result, row, 1, false, &out->pending);
		output_end_line(out);
	}
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	bool as_xml = action_has(request, "xml"), all = true;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		all &= !action_has(request, parts[i].option);
	if (as_xml)
		fields_print(out, XML_DECLARATION "<SystemConfiguration>");
	for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
		if (!all && !action_has(request, part->option))
			continue;
		SCOPED(result) struct result *result = NULL;
		if (!sql_run(request->model, part->query, (struct range){0}, &result, err))
			return false;
		(as_xml ? write_xml : write_text)(part, result, out);
	}
	if (as_xml)
		fields_print(out, "</SystemConfiguration>");
	return true;
}

static const struct action_option options[] = {
        {"xml", NULL, "as XML"},
        {"netidentity", NULL, "the host's name"},
        {"build", NULL, "the distribution, kernel and machine"},
        {"cpu", NULL, "the processors"},
        {"memory", NULL, "memory and swap, in bytes"},
        {"etw", NULL, "what was recorded"},
        {"power", NULL, "the governor and sleep states"},
        {"disk", NULL, "the disks"},
        {"video", NULL, "the graphics cards"},
        {"nic", NULL, "the network cards"},
        {"irq", NULL, "the interrupt lines that fired"},
        {"services", NULL, "the services that have a process in the trace"},
        {"idechannel"},
        {"pnp"},
        {0},
};

const struct action sysconfig_action = {"sysconfig", "the machine that was traced", options, true, run};
