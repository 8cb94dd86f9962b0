// Classes, peaks and sites, on the same allocations as `heap` and as `vm`.
#include "support/answers.h"

#define PROCESS "process pid=10 name=app origin=existing\nthread process=1 tid=10 name=main\n"

enum {
	END_NS = 60,
	BLOCKS = 25
};

struct block {
	int from, to, size, site; // `to` is END_NS if it is never freed
};

static struct model *make_model(const struct block *blocks)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, PROCESS);
	for (int time = 0; time < END_NS; time++) {
		for (const struct block *block = blocks; block < blocks + BLOCKS; block++) {
			int address = 4096 * (int)(block - blocks + 1);
			if (block->from == time)
				buffer_printf(
				        &text,
				        "heap_change %1$d thread=2 op=malloc address=%2$d size=%3$d stack=app!f%4$d\n"
				        "vm_change %1$d thread=2 op=mmap address=%2$d size=%3$d stack=app!f%4$d\n",
				        time, address, block->size, block->site);
			if (block->to == time)
				buffer_printf(&text,
				              "heap_change %1$d thread=2 frees=1 op=free address=%2$d\n"
				              "vm_change %1$d thread=2 op=munmap old_address=%2$d old_size=%3$d\n",
				              time, address, block->size);
		}
	}
	buffer_printf(&text, "process_end %1$d process=1 exit_code=0\ncheckpoint %1$d", END_NS);
	return model_from_text(buffer_text(&text));
}

// Of one site, or of all for -1.
static int level_at(const struct block *blocks, int time, int site)
{
	int level = 0;
	for (const struct block *block = blocks; block < blocks + BLOCKS; block++)
		level += block->from <= time && time < block->to && (site < 0 || site == block->site) ? block->size : 0;
	return level;
}

static int peak_time(const struct block *blocks, int from, int to, int site)
{
	int best = from;
	for (int time = from; time < to; time++)
		best = level_at(blocks, time, site) > level_at(blocks, best, site) ? time : best;
	return best;
}

static void check_classes(struct model *model, const char *table, const struct block *blocks, int from, int to)
{
	int sizes[4] = {0};
	for (const struct block *block = blocks; block < blocks + BLOCKS; block++)
		if (block->from < to && block->to > from)
			sizes[2 * (!block->from || block->from < from) + (block->to >= to)] += block->size;
	static const char *const names[] = {"AIFI", "AIFO", "AOFI", "AOFO"};
	SCOPED(buffer) struct buffer expected = {0};
	for (int i = 0; i < 4; i++)
		if (sizes[i])
			buffer_printf(&expected, "%s|%d|%d|%d\n", names[i], sizes[i], i % 2 * sizes[i],
			              (i == 1) * sizes[i] - (i == 2) * sizes[i]);
	assert_pivot(model, buffer_text(&expected), {table, {from, to}}, "class", "size, outstanding, impact", "class");
	SCOPED(mem)
	char *query = mem_printf("SELECT class, sum(size), sum(outstanding), sum(impact) FROM %s GROUP BY 1", table);
	assert_sql_in(model, from, to, query, buffer_text(&expected));
}

static void check_peaks(struct model *model, const char *table, const struct block *blocks, int from, int to)
{
	SCOPED(mem) char *peak = mem_printf("%d\n", level_at(blocks, peak_time(blocks, from, to, 1), 1));
	if (*peak != '0')
		assert_pivot(model, peak, {table, {from, to}, "site = 'f1'"}, NULL, "peak(size)");
	int time = peak_time(blocks, from, to, -1);
	SCOPED(mem) char *shares = mem_printf("%d|%d\n", level_at(blocks, time, -1), level_at(blocks, time, 1));
	SCOPED(mem) char *query = mem_printf("SELECT sum(at_peak), sum(at_peak * (site = 'f1')) FROM %s", table);
	if (*shares != '0')
		assert_sql_in(model, from, to, query, shares);
}

static void figures_agree_with_counting_each_moment(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 30; seed++) {
		uint64_t random = seed;
		struct block blocks[BLOCKS];
		for (struct block *block = blocks; block < blocks + BLOCKS; block++) {
			int start = (int)(random_next(&random) % END_NS),
			    end = start + 1 + (int)(random_next(&random) % 30);
			*block = (struct block){start, MIN(end, END_NS), 1 + (int)(random_next(&random) % 100),
			                        (int)(random_next(&random) % 3)};
		}
		SCOPED(model) struct model *model = make_model(blocks);
		int from = seed == 1 ? 0 : (int)(random_next(&random) % END_NS);
		int to = seed == 1 ? END_NS : from + 1 + (int)(random_next(&random) % (END_NS - from));
		for (int i = 0; i < 2; i++) {
			check_classes(model, i ? "vm" : "heap", blocks, from, to);
			check_peaks(model, i ? "vm" : "heap", blocks, from, to);
			check_peaks(model, i ? "vm" : "heap", blocks, 0, END_NS);
		}
	}
}

static void a_site_is_the_programs_own_function(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        PROCESS
	        "heap_change 1 thread=2 address=16 size=1 stack=app!main;app!copy;libc.so.6!strdup\n"
	        "heap_change 2 thread=2 address=32 size=1 stack=\"app!grow;app!std::vector<int>::reserve;libstdc++.so.6!operator new\"\n"
	        "heap_change 3 thread=2 address=48 size=1 stack=app!_start;libc.so.6!init\n"
	        "heap_change 4 thread=2 address=64 size=1\ncheckpoint 5");
	assert_sql(model, "SELECT site FROM heap", "copy\ngrow\ninit\nNULL\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(figures_agree_with_counting_each_moment),
	        cmocka_unit_test(a_site_is_the_programs_own_function),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
