// What xperf's lines ask of the recorder, without recording.
#include <ctype.h>

#include "cli/compat/xperf_line.h"
#include "cli/compat/xperf_options.h"
#include "control/windows/built_ins.h"
#include "control/windows/flags.h"
#include "control/windows/wprp.h"
#include "record/choice.h"
#include "record/setup.h"
#include "support/unit.h"

static void describe(struct record_options *options, struct buffer *out)
{
	const struct profile *profile = options->profiles.items;
	profile_words_list(&profile->sources, out);
	buffer_add_text(out, "; stacks ");
	choice_list(choice_wanted(options).stacks, out);
	if (options->ring_bytes)
		buffer_printf(out, "; ring %dM", (int)(options->ring_bytes >> 20));
	if (options->max_size_bytes && options->max_size_bytes != LOGGER_UNLIMITED_BYTES)
		buffer_printf(out, "; mode %d at %dM", options->file_mode, (int)(options->max_size_bytes >> 20));
	VEC_FOR(pid, &options->pids)
		buffer_printf(out, "; pid %d", *pid);
	buffer_add_text(out, profile->unsupported.count ? "; not " : "");
	profile_words_list(&profile->unsupported, out);
}

// The sessions of a line that is split at spaces, or its error. The caller frees it.
static char *translate(const char *typed)
{
	SCOPED(mem) char *copy = mem_printf("xperf %s", typed);
	SCOPED(vec) VEC(char *) arguments = {0};
	for (char *rest = copy; rest;)
		vec_push(&arguments, strsep(&rest, " "));
	SCOPED(words) struct words words;
	SCOPED(xperf_line) struct xperf_line line = {0};
	SCOPED(buffer) struct buffer out = {0};
	struct error err;
	words_init(&words, (int)arguments.count, arguments.items);
	if (!xperf_line_parse(&words, &line, &err))
		return mem_strdup(err.text);
	VEC_FOR(step, &line) {
		SCOPED(record_options) struct record_options options = {0};
		if (step->kind != STEP_START)
			continue;
		if (!xperf_translate(&step->settings, &(struct standing){0}, &options, &err) ||
		    !setup_check_options(&options, &err))
			return mem_strdup(err.text);
		if (strcmp(step->settings.title, KERNEL_LOGGER) != 0)
			buffer_printf(&out, "[%s] ", step->settings.title);
		describe(&options, &out);
		buffer_add_text(&out, ". ");
	}
	return mem_printf("%.*s", (int)out.count - 2, buffer_text(&out));
}

static void assert_line(const char *typed, const char *expected)
{
	SCOPED(mem) char *got = translate(typed);
	assert_string_equal(got, expected);
}

static void lines_record_what_they_do_on_windows(void **unused)
{
	(void)unused;
	assert_line("-on base+cswitch", "switches, disk, hard-faults, samples, memory; stacks none");
	assert_line("-on latency -stackwalk profile",
	            "disk, hard-faults, interrupts, switches, samples; stacks samples");
	assert_line("-start -on SysProf -stackwalk cswitch -stackwalk Profile", "samples; stacks samples");
	assert_line("-on DiagEasy", "disk, hard-faults, interrupts, switches, counters; stacks none");
	assert_line("-f a.etl -on PROC_THREAD+LOADER", "; stacks none");
	assert_line("-on Network -start UserTrace -on ProviderA+*Provider.B:0x10:4+C:::'stack'",
	            "network; stacks none. [UserTrace] provider:providera, provider:provider.b:0x10:4, "
	            "provider:c:0:0:stack; stacks none");
	assert_line("-start clr -on e13c0d23-ccbc-4e12-931b-d9cc2eee27e4:0x1CCBD:0x5+Microsoft-Windows-Kernel-File",
	            "[clr] files; stacks none; not provider e13c0d23-ccbc-4e12-931b-d9cc2eee27e4");
	assert_line("-start S -on CSWITCH+tracepoint:irq:*", "[S] switches, tracepoint:irq:*; stacks none");
	assert_line("-start H -heap -Pids 10 20 -stackwalk HeapAlloc+HeapRealloc",
	            "[H] heap; stacks heap; pid 10; pid 20");
	assert_line("-on PMC_PROFILE -Pmc TotalCycles,InstructionRetired CSWITCH strict -PmcProfile LLCMisses",
	            "counters, counters:cycles, counters:instructions, counters:cache-misses/65536; stacks none");
	assert_line("-on FLT_IO+VIRT_ALLOC -stackwalk VirtualAlloc+ImageLoad+0x0f2e",
	            "vm; stacks vm; not FLT_IO, stacks on ImageLoad, stacks on 0x0f2e");
	assert_line("-start perf!RegistryProfiles.InBuffer",
	            "[perf!RegistryProfiles.InBuffer] config; stacks config; ring 64M");
}

static void buffers_and_file_modes(void **unused)
{
	(void)unused;
	assert_line("-on SysProf -Buffering", "samples; stacks none; ring 64M");
	assert_line("-on SysProf -buffersize 1024 -minbuffers 600 -maxbuffers 600 -buffering",
	            "samples; stacks none; ring 600M");
	assert_line("-on SysProf -BufferSize 4 -MaxBuffers 2 -Buffering -FileMode Circular -MaxFile 9",
	            "samples; stacks none; ring 1M");
	assert_line("-on SysProf -MaxFile 256", "samples; stacks none; mode 0 at 256M");
	assert_line("-on SysProf -MaxFile 0x10 -FileMode circular", "samples; stacks none; mode 1 at 16M");
	assert_line("-on SysProf -FileMode NewFile", "samples; stacks none; mode 2 at 4096M");
}

static void mistakes_name_what_was_meant(void **unused)
{
	(void)unused;
	assert_line("-on base+cswich", "unknown kernel flag or group 'cswich': did you mean 'CSWITCH'?");
	assert_line("-on base -stakwalk profile", "unknown option '-stakwalk': did you mean '-stackwalk'?");
	assert_line("-on base -stackwalk profle", "unknown stack flag 'profle': did you mean 'Profile'?");
	assert_line("-on base -FileMode cirular", "-FileMode: unknown value 'cirular': did you mean 'Circular'?");
	assert_line("-on base -Pmc TotalCycle CSWITCH", "unknown counter 'TotalCycle': did you mean 'TotalCycles'?");
	assert_line("-on base cswitch", "'cswitch' is one value too many for -on");
	assert_line("-on -f a.etl", "-on needs FLAGS|PROVIDERS");
	assert_line("-SetProfInt 5", "-SetProfInt needs a number from 1221 to 10000000, not '5'");
	assert_line("-start S -on A:fast", "provider A: the keywords must be a number such as 0x10, not 'fast'");
	assert_line("-start S", "the session 'S' records nothing: add -on, as in '-on Base'");
}

static void a_line_reads_the_same_however_it_was_pasted(void **unused)
{
	(void)unused;
	static const char *const starts[] = {"-", "--", "/", "\u2013", "\u2014", "\u2212"};
	for (uint64_t round = 1; round <= 300; round++) {
		uint64_t seed = round;
		SCOPED(buffer) struct buffer typed = {0};
		const char *line =
		        "-start <NT Kernel Logger> -on <base+cswitch> -stackwalk_profile -maxfile 8 -buffering";
		for (const char *at = line; *at; at++) {
			uint64_t chance = random_next(&seed);
			if (*at == '-')
				buffer_add_text(&typed,
				                starts[strstr(at, "-stack") == at ? 3 : chance % COUNT_OF(starts)]);
			else if (*at == '<' || *at == '>')
				buffer_add_text(&typed, *at == '<' ? "\u201c" : "\u201d");
			else if (*at == '_')
				buffer_add_text(&typed, chance & 1 ? " " : "\u00a0");
			else
				buffer_add_char(&typed, (char)(chance & 1 ? toupper(*at) : tolower(*at)));
		}
		buffer_add_text(&typed, round & 1 ? "\r" : "");
		assert_line(buffer_text(&typed),
		            "switches, disk, hard-faults, samples, memory; stacks samples; ring 64M");
	}
}

static void every_flag_and_group_records_its_sources(void **unused)
{
	(void)unused;
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++) {
		SCOPED(mem) char *line = mem_printf("-on %s", flag->name);
		SCOPED(buffer) struct buffer expected = {0};
		for (const char *at = flag->sources; at && *at; at++)
			buffer_printf(&expected, "%s%c", *at == ' ' ? "," : "", *at);
		buffer_printf(&expected, "; stacks none%s%s", flag->sources ? "" : "; not ",
		              flag->sources ? "" : flag->name);
		assert_line(line, buffer_text(&expected));
	}
	for (const struct kernel_group *group = kernel_groups; group->name; group++) {
		SCOPED(mem) char *by_flags = mem_printf("-on %s", group->flags);
		SCOPED(mem) char *by_name = mem_printf("-on %s", group->name);
		SCOPED(mem) char *expected = translate(by_flags);
		assert_non_null(strstr(expected, "; stacks none"));
		assert_line(by_name, expected);
	}
}

static void every_stack_flag_gives_stacks_to_its_source(void **unused)
{
	(void)unused;
	for (const struct stack_flags *row = stack_flags; row->names; row++) {
		SCOPED(mem) char *names = mem_strdup(row->names);
		for (char *rest = names; rest;) {
			const char *name = strsep(&rest, " ");
			SCOPED(mem)
			char *line = mem_printf(
			        "-on Diag+FileIO+ReferenceSet+PROFILE+SYSCALL+REGISTRY+ALPC+POOL -heap -stackwalk %s",
			        name);
			SCOPED(mem) char *got = translate(line);
			SCOPED(mem)
			char *expected = row->source ? mem_printf("; stacks %s; not SESSION", row->source)
			                             : mem_printf("; stacks none; not SESSION, stacks on %s", name);
			assert_string_equal(strchr(got, ';'), expected);
		}
	}
}

static void every_built_in_profile_loads(void **unused)
{
	(void)unused;
	for (const struct wpr_profile *known = wpr_profiles; known->name; known++) {
		for (int light = 0; light < 2; light++) {
			SCOPED(mem) char *name = mem_printf("%s%s", known->name, light ? ".LIGHT" : "");
			SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
			struct record_options options = {{&loaded.profile, 1}};
			struct error err;
			assert_true(wpr_load(name, false, &loaded, &err) && choice_check(&options, &err));
			bool has_meaning = known->flags || known->ours;
			assert_int_equal(choice_wanted(&options).sources != 0, has_meaning);
			assert_int_equal(choice_wanted(&options).stacks != 0, has_meaning && !light);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(lines_record_what_they_do_on_windows),
	        cmocka_unit_test(buffers_and_file_modes),
	        cmocka_unit_test(mistakes_name_what_was_meant),
	        cmocka_unit_test(a_line_reads_the_same_however_it_was_pasted),
	        cmocka_unit_test(every_flag_and_group_records_its_sources),
	        cmocka_unit_test(every_stack_flag_gives_stacks_to_its_source),
	        cmocka_unit_test(every_built_in_profile_loads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
