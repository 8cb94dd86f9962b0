#include "query/levels.h"

#include <math.h>
#include <strings.h>

#include "base/bulk.h"
#include "base/parse.h"
#include "base/search.h"
#include "model/peaks.h"

#define PREFIX "level("

enum {
	POINTS_PER_AREA = 16,
	REAL_BITS = 40 // of the largest real number, once it is scaled
};

// Levels and areas wrap around, so that their differences are right.
typedef __uint128_t area;

struct point {
	int64_t time_ns;
	uint64_t level; // until the next point
};

// One group's level over time.
struct profile {
	struct point *points;
	area *areas; // up to every POINTS_PER_AREA'th point
	size_t count;
	area weight; // no range has more
	uint32_t slot;
};

struct level_index {
	struct groups groups;
	int column;        // -1 counts rows
	double real_scale; // makes whole numbers of a real column; else 0
	struct range bounds;
	VEC(struct profile) profiles; // the heaviest first
	struct profile all;           // empty if there is only one group
	int64_t *units;               // by slot: a text, 0 without rows, or MISSING
	struct point *points;
	area *areas;
	size_t size_bytes;
};

bool measure_is_level(const char *measure)
{
	return measure && starts_with_any_case(measure, PREFIX);
}

static bool parse_level(const struct table_decl *decl, const char *measure, int *column_out, struct error *err)
{
	SCOPED(mem) char *name = mem_strdup(measure + strlen(PREFIX));
	if (strcmp(strchrnul(name, ')'), ")") != 0)
		return fail_usage(err, "cannot graph '%.100s': write level(COLUMN) or level(count)", measure);
	if (!decl->span.end && !decl->span.length)
		return fail_usage(err, "the rows of %s do not last, so they have no level", decl->name);
	*strchrnul(name, ')') = '\0';
	*column_out = -1;
	unsigned column;
	if (!strcasecmp(name, "count"))
		return true;
	if (!column_decl_find(decl, name, &column, err))
		return false;
	*column_out = (int)column;
	return column_type_is_integer(decl->columns[column].type) || decl->columns[column].type == TYPE_REAL ||
	       fail_usage(err, "a level needs numbers, and %s has none", decl->columns[column].name);
}

static int find_unit_column(const struct table_decl *decl, int column)
{
	if (column < 0 || (decl->columns[column].type != TYPE_COUNT && decl->columns[column].type != TYPE_REAL))
		return -1;
	SCOPED(mem) char *own = mem_printf("%s_unit", decl->columns[column].name);
	unsigned found;
	bool has = column_decl_has(decl, own, &found) || column_decl_has(decl, "unit", &found);
	return has && decl->columns[found].type == TYPE_TEXT ? (int)found : -1;
}

// Without a column, every value is `otherwise`.
static void read_column(const struct rows *rows, int column, int64_t otherwise, uint32_t first, uint32_t count,
                        int64_t *values_out)
{
	if (column >= 0)
		rows_read(rows, column, first, count, values_out);
	for (uint32_t i = 0; column < 0 && i < count; i++)
		values_out[i] = otherwise;
}

static double choose_real_scale(const struct rows *rows, int column)
{
	if (column < 0 || rows_type(rows, column) != TYPE_REAL)
		return 0;
	int64_t largest = 0;
	for (uint32_t position = 0; position < rows->count; position++) {
		int64_t raw = rows_get(rows, column, position);
		largest = raw == MISSING ? largest : MAX(largest, llabs(raw));
	}
	int exponent;
	frexp(real_from_raw(largest), &exponent);
	return ldexp(1, REAL_BITS - MAX(exponent, -900));
}

static void gather_edges(struct level_index *index, struct edges *edges)
{
	const struct rows *rows = &index->groups.rows;
	int unit_column = find_unit_column(rows->table->decl, index->column);
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		int64_t starts[BLOCK_ROWS], ends[BLOCK_ROWS], values[BLOCK_ROWS], units[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(&index->groups.grouping, first, count, scratch);
		rows_read_spans(rows, first, count, starts, ends);
		read_column(rows, index->column, 1, first, count, values);
		for (uint32_t i = 0; index->real_scale > 0 && i < count; i++)
			values[i] =
			        values[i] == MISSING ? MISSING : llround(real_from_raw(values[i]) * index->real_scale);
		read_column(rows, unit_column, MISSING, first, count, units);
		for (uint32_t i = 0; i < count; i++) {
			if (!edges_add(edges, (struct range){starts[i], ends[i]}, index->bounds, values[i], slots[i]))
				continue;
			int64_t *unit = &index->units[slots[i]];
			*unit = !*unit || *unit == units[i] ? units[i] : MISSING;
		}
	}
}

static inline void add_edge(struct profile *profile, const struct edge *edge)
{
	struct point *next = profile->points + profile->count;
	if (profile->count && next[-1].time_ns == edge->time_ns)
		next[-1].level += edge->change;
	else
		*next = (struct point){edge->time_ns, (profile->count++ ? next[-1].level : 0) + edge->change};
}

static inline area area_from(const struct point *point, int64_t until_ns)
{
	return (area)((__int128_t)(int64_t)point->level * (until_ns - point->time_ns));
}

static inline area magnitude(area amount)
{
	return MIN(amount, -amount);
}

// Returns where the next profile's areas go.
static area *add_up_areas(struct profile *profile, area *areas)
{
	profile->areas = areas;
	area total = 0;
	for (size_t i = 0; i < profile->count; i++) {
		area part = i ? area_from(&profile->points[i - 1], profile->points[i].time_ns) : 0;
		total += part;
		profile->weight += magnitude(part);
		if (i % POINTS_PER_AREA == 0)
			*areas++ = total;
	}
	return areas;
}

static int compare_weights(const void *left, const void *right)
{
	const struct profile *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->slot, b->slot);
}

static void build_profiles(struct level_index *index, const struct edges *edges)
{
	uint32_t slot_count = index->groups.grouping.slot_count;
	// By slot: first its number of edges, and then which profile it has.
	SCOPED(mem) size_t *by_slot = mem_zarray(slot_count, sizeof(*by_slot));
	for (size_t i = 0; i < edges->count; i++)
		by_slot[edges->items[i].slot]++;
	struct point *points = index->points = bulk_array(2 * edges->count, sizeof(*points));
	for (uint32_t slot = 0; slot < slot_count; slot++) {
		if (!by_slot[slot])
			continue;
		vec_push(&index->profiles, (struct profile){points, .slot = slot});
		points += EXCHANGE(by_slot[slot], index->profiles.count - 1);
	}
	index->all.points = points;
	for (const struct edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
		add_edge(&index->profiles.items[by_slot[edge->slot]], edge);
		if (index->profiles.count > 1)
			add_edge(&index->all, edge);
	}

	size_t point_count = edges->count + index->all.count;
	size_t area_count = point_count / POINTS_PER_AREA + index->profiles.count + 1;
	area *areas = index->areas = bulk_array(area_count, sizeof(*areas));
	VEC_FOR(profile, &index->profiles)
		areas = add_up_areas(profile, areas);
	add_up_areas(&index->all, areas);
	vec_sort(&index->profiles, compare_weights);
	index->size_bytes = point_count * sizeof(*points) + area_count * sizeof(*areas) +
	                    index->profiles.count * sizeof(struct profile) + slot_count * sizeof(*index->units);
}

bool level_index_create(const struct rows *rows, const char *group, const char *measure, struct level_index **index_out,
                        struct error *err)
{
	SCOPED(level_index) struct level_index *index = mem_zalloc(sizeof(*index));
	if (!parse_level(rows->table->decl, measure, &index->column, err) ||
	    !groups_init(&index->groups, rows, group, err))
		return false;
	index->real_scale = choose_real_scale(rows, index->column);
	index->bounds = model_bounds(rows->model);
	index->bounds.to_ns = MIN(index->bounds.to_ns, rows->model->end_ns);
	index->units = mem_zarray(index->groups.grouping.slot_count, sizeof(*index->units));
	SCOPED(edges) struct edges edges = edges_for(rows->count);
	gather_edges(index, &edges);
	edges_sort(&edges);
	build_profiles(index, &edges);
	*index_out = MOVE(index);
	return true;
}

void level_index_free(struct level_index *index)
{
	groups_cleanup(&index->groups);
	vec_free(&index->profiles);
	free(index->units);
	free(index->points);
	free(index->areas);
	free(index);
}

size_t level_index_size_bytes(const struct level_index *index)
{
	return index->size_bytes + groups_size_bytes(&index->groups);
}

const struct groups *level_index_groups(const struct level_index *index)
{
	return &index->groups;
}

enum column_type level_index_type(const struct level_index *index)
{
	return index->column < 0 ? TYPE_COUNT : rows_type(&index->groups.rows, index->column);
}

double level_index_scale(const struct level_index *index)
{
	return LEVEL_SCALE * (index->real_scale > 0 ? index->real_scale : 1);
}

const char *level_index_unit(const struct level_index *index, uint32_t slot)
{
	return model_text(index->groups.rows.model, MAX(index->units[slot], 0)).text;
}

static area area_until(const struct profile *profile, int64_t time_ns)
{
	size_t passed = COUNT_BEFORE(profile->count, i, profile->points[i].time_ns <= time_ns);
	if (!passed)
		return 0;
	size_t last = passed - 1;
	area total = profile->areas[last / POINTS_PER_AREA];
	for (size_t i = last - last % POINTS_PER_AREA; i < last; i++)
		total += area_from(&profile->points[i], profile->points[i + 1].time_ns);
	return total + area_from(&profile->points[last], time_ns);
}

static bool lasts_into(const struct profile *profile, struct range range)
{
	return profile->points[0].time_ns < range.to_ns && profile->points[profile->count - 1].time_ns > range.from_ns;
}

static struct range cut_to_life(const struct profile *profile, struct range range)
{
	return (struct range){MAX(range.from_ns, profile->points[0].time_ns),
	                      MIN(range.to_ns, profile->points[profile->count - 1].time_ns)};
}

// Keeps the heaviest profiles in the range so far in order, by insertion. Returns how many.
static uint32_t choose_profiles(const struct level_index *index, struct range range, uint32_t most,
                                struct profile *chosen)
{
	uint32_t count = 0;
	VEC_FOR(profile, &index->profiles) {
		if (count == most && profile->weight <= chosen[count - 1].weight)
			break;
		if (!lasts_into(profile, range))
			continue;
		area weight = magnitude(area_until(profile, range.to_ns) - area_until(profile, range.from_ns));
		uint32_t at = count;
		for (; at && chosen[at - 1].weight < weight; at--)
			chosen[at] = chosen[at - 1];
		chosen[at] = *profile;
		chosen[at].weight = weight;
		count += count < most;
	}
	return count;
}

static struct range bucket_range(struct buckets buckets, uint32_t bucket)
{
	return buckets_range((struct buckets){buckets.first + bucket, 1, buckets.shift});
}

// Rounds away from zero, so that whatever is there shows.
static int64_t mean_of(const struct level_index *index, area amount, struct range range)
{
	int64_t length_ns = MIN(range.to_ns, index->bounds.to_ns) - MAX(range.from_ns, index->bounds.from_ns);
	if (length_ns <= 0)
		return 0;
	area mean = (MIN(magnitude(amount), ~(area)0 >> 11) * LEVEL_SCALE + length_ns - 1) / length_ns;
	return (int64_t)MIN(mean, INT64_MAX) * (amount == magnitude(amount) ? 1 : -1);
}

static void read_areas(const struct profile *profile, struct buckets buckets, area *areas_out)
{
	area before = area_until(profile, buckets_range(buckets).from_ns);
	for (uint32_t bucket = 0; bucket < buckets.count; bucket++) {
		area after = area_until(profile, bucket_range(buckets, bucket).to_ns);
		areas_out[bucket] = after - EXCHANGE(before, after);
	}
}

void levels_read(const struct level_index *index, struct buckets buckets, uint32_t most_series, bool apart,
                 struct series_set *set_out)
{
	struct profile chosen[MOST_SERIES + 1] = {0};
	uint32_t count = choose_profiles(index, buckets_range(buckets), MIN(MAX(most_series, 1), MOST_SERIES), chosen);
	*set_out = (struct series_set){count, .values = mem_zarray(count * buckets.count, sizeof(int64_t))};
	SCOPED(mem) area *own = mem_zarray(buckets.count, sizeof(*own));
	SCOPED(mem) area *rest = mem_zarray(buckets.count, sizeof(*rest));
	read_areas(&index->all, buckets, rest);
	for (uint32_t i = 0; i < count; i++) {
		set_out->slots[i] = chosen[i].slot;
		read_areas(&chosen[i], buckets, own);
		for (uint32_t bucket = 0; bucket < buckets.count; bucket++) {
			struct range range = bucket_range(buckets, bucket);
			if (apart && index->column >= 0)
				range = cut_to_life(&chosen[i], range);
			set_out->values[i * buckets.count + bucket] =
			        lasts_into(&chosen[i], range) ? mean_of(index, own[bucket], range) : MISSING;
			rest[bucket] -= own[bucket];
		}
	}
	for (uint32_t bucket = 0; index->all.count && bucket < buckets.count; bucket++) {
		if (!rest[bucket])
			continue;
		if (!set_out->other)
			set_out->other = mem_zarray(buckets.count, sizeof(*set_out->other));
		set_out->other[bucket] = mean_of(index, rest[bucket], bucket_range(buckets, bucket));
	}
}
