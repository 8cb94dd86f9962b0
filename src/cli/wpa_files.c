#include "cli/wpa_files.h"

#include <sys/stat.h>

static bool read_reference(const char *path, struct analysis *analysis, struct error *err)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return fail(err, "it is not beside the profile");
	if (strcasestr(basename(path), ".stacktags"))
		return stack_tags_read_file(&analysis->stack_tags, path, err);
	if (!strcasestr(basename(path), ".xml"))
		return fail(err, "it holds neither stack tags nor regions");
	analysis->has_regions = true;
	return regions_read_file(&analysis->regions, path, err);
}

bool wpa_files_read(const char *path, struct wpa_profile *profile, struct analysis *analysis, struct error *err)
{
	SCOPED(xml) struct xml xml = {0};
	if (!xml_read_file(path, &xml, err) || !wpa_profile_read(profile, &xml, err))
		return false;
	VEC_FOR(name, &profile->files) {
		SCOPED(mem) char *beside = mem_printf("%.*s%s", (int)(basename(path) - path), path, *name);
		struct error cause;
		if (!read_reference(beside, analysis, &cause))
			wpa_profile_note(profile, "%.200s is left out: %s", *name, cause.text);
	}
	profile->files.count = 0;
	return true;
}
