#include "record/meters/energy.h"

#include "record/meters/readings.h"

// Beyond this, as across a suspend, a counter may have been reset or have gone round unseen.
#define LONGEST_INTERVAL_NS (30 * NS_PER_S)

void energy_find(struct energy *energy)
{
	// AMD's zones have these names too. Those called intel-rapl-mmio repeat them.
	SCOPED(paths) glob_t zones = sensor_paths("/sys/class/powercap/intel-rapl:*");
	for (size_t i = 0; i < zones.gl_pathc; i++) {
		const char *path = zones.gl_pathv[i], *last_colon = strrchr(path, ':');
		struct energy_count count = {.last_uj = -1};
		if (!sensor_number(path, "/max_energy_range_uj", &count.range_uj))
			continue;
		// The folder of a part, such as a package's cores, is that of the whole with one more number.
		SCOPED(mem) char *whole_path = mem_printf("%.*s", (int)(last_colon - path), path);
		struct short_text whole = sensor_text(whole_path, "/name");
		sensors_add(&energy->zones, path, "energy.%s%s%s", whole.text, whole.text[0] ? "." : "",
		            sensor_text(path, "/name").text);
		vec_push(&energy->counts, count);
	}
}

void energy_write(struct energy *energy, struct session *session)
{
	for (size_t i = 0; i < energy->counts.count; i++) {
		const struct sensor *zone = &energy->zones.items[i];
		struct energy_count *count = &energy->counts.items[i];
		int64_t now_uj;
		if (!sensor_number(zone->path, "/energy_uj", &now_uj) || now_uj < 0 || now_uj > count->range_uj)
			continue;
		int64_t before_uj = EXCHANGE(count->last_uj, now_uj),
		        since_ns = EXCHANGE(count->last_ns, session->now_ns);
		if (before_uj >= 0 && session->now_ns - since_ns <= LONGEST_INTERVAL_NS)
			tally_add(session, &count->total_uj, (struct quantity){zone->name, "uJ"},
			          now_uj - before_uj + (now_uj < before_uj ? count->range_uj : 0), since_ns, 0);
	}
}

void energy_cleanup(struct energy *energy)
{
	sensors_cleanup(&energy->zones);
	vec_free(&energy->counts);
}
