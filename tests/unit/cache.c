#include <stdatomic.h>

#include "base/parallel.h"
#include "server/cache.h"
#include "support/unit.h"

enum {
	ENTRY_BYTES = 100
};

static atomic_int made_count;

// The name "!" cannot be made.
static bool make(void *name, struct cached *made_out, struct error *err)
{
	made_count++;
	if (*(char *)name == '!')
		return fail(err, "no");
	*made_out = (struct cached){mem_copy(name, 1), ENTRY_BYTES - 1, free};
	return true;
}

static struct cache_entry *hold(struct cache *cache, char name)
{
	struct cache_entry *entry = NULL;
	cache_hold(cache, &(struct buffer){&name, 1}, make, &name, &entry, &(struct error){0});
	if (entry && *(char *)cache_value(entry) != name)
		abort();
	return entry;
}

// Returns how many had to be made.
static int use(struct cache *cache, const char *names)
{
	made_count = 0;
	for (; *names; names++) {
		SCOPED(cache_entry) struct cache_entry *entry = hold(cache, *names);
	}
	return made_count;
}

static void the_least_recent_goes_unless_it_is_held(void **state)
{
	(void)state;
	struct cache *cache = cache_create(3 * ENTRY_BYTES);
	assert_int_equal(use(cache, "abcabc"), 3);
	assert_int_equal(use(cache, "adac"), 1);
	assert_int_equal(use(cache, "b"), 1);
	assert_int_equal(use(cache, "!!b"), 2);
	struct cache_entry *held = hold(cache, 'b');
	assert_int_equal(use(cache, "wxyzb"), 4);
	cache_let_go(held);
	cache_free(cache);
}

static void the_latest_stays_whatever_its_size(void **state)
{
	(void)state;
	struct cache *cache = cache_create(1);
	assert_int_equal(use(cache, "aaabba"), 3);
	cache_free(cache);
}

static void use_one(void *cache, size_t job, unsigned worker)
{
	(void)worker;
	SCOPED(cache_entry) struct cache_entry *entry = hold(cache, (char)('a' + job / 100));
}

static void threads_make_an_entry_once(void **state)
{
	(void)state;
	struct cache *cache = cache_create(26 * ENTRY_BYTES);
	made_count = 0;
	parallel_for(2600, use_one, cache);
	assert_int_equal(made_count, 26);
	cache_free(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_least_recent_goes_unless_it_is_held),
	        cmocka_unit_test(the_latest_stays_whatever_its_size),
	        cmocka_unit_test(threads_make_an_entry_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
