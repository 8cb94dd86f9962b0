#include "model/peaks.h"

#include "base/bulk.h"

enum {
	DIGIT_BITS = 11
};

struct edges edges_for(size_t count)
{
	return (struct edges){bulk_array(2 * count, sizeof(struct edge))};
}

// By time, a digit at a time.
void edges_sort(struct edges *edges)
{
	int64_t last_ns = 0;
	for (size_t i = 0; i < edges->count; i++)
		last_ns = MAX(last_ns, edges->items[i].time_ns);
	SCOPED(mem) struct edge *sorted = bulk_array(edges->count, sizeof(*sorted));
	for (unsigned shift = 0; shift < 63 && last_ns >> shift; shift += DIGIT_BITS) {
		size_t places[1 << DIGIT_BITS] = {0}, mask = COUNT_OF(places) - 1;
		for (size_t i = 0; i < edges->count; i++)
			places[edges->items[i].time_ns >> shift & mask]++;
		for (size_t digit = 0, place = 0; digit <= mask; digit++)
			place += EXCHANGE(places[digit], place);
		for (size_t i = 0; i < edges->count; i++)
			sorted[places[edges->items[i].time_ns >> shift & mask]++] = edges->items[i];
		sorted = EXCHANGE(edges->items, sorted);
	}
}

struct peak *edges_find_peaks(struct edges *edges, uint32_t slot_count)
{
	edges_sort(edges);
	struct peak *peaks = bulk_array(slot_count, sizeof(*peaks));
	SCOPED(mem) uint64_t *levels = bulk_array(slot_count, sizeof(*levels));
	const struct edge *end = edges->items + edges->count;
	for (const struct edge *edge = edges->items, *ahead = edge; edge < end; edge++) {
		for (; ahead < end && ahead->time_ns == edge->time_ns; ahead++)
			levels[ahead->slot] += ahead->change;
		if ((int64_t)levels[edge->slot] > peaks[edge->slot].level)
			peaks[edge->slot] = (struct peak){(int64_t)levels[edge->slot], edge->time_ns};
	}
	return peaks;
}
