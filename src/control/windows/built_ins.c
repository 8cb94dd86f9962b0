#include "control/windows/built_ins.h"

#include "control/windows/flags.h"

#define GENERAL \
	"Latency+DISPATCHER+MEMINFO+POWER+PERF_COUNTER", "Profile+CSwitch+ReadyThread+DiskReadInit+DiskWriteInit"
#define TRANSITION "Latency+DISPATCHER+MEMINFO+POWER+DRIVERS", "Profile+CSwitch+ReadyThread+DiskReadInit"

const struct wpr_profile wpr_profiles[] = {
        {"GeneralProfile", "A first look at anything", GENERAL},
        {"CPU", "CPU usage", "PROFILE+CSWITCH+DISPATCHER+MEMINFO+POWER", "Profile+CSwitch+ReadyThread"},
        {"DiskIO", "Disk requests", "DISK_IO+DISK_IO_INIT+HARD_FAULTS+PERF_COUNTER", "DiskReadInit+DiskWriteInit"},
        {"FileIO", "File operations", "FileIO+PERF_COUNTER", "FileCreate+FileRead+FileWrite"},
        {"Registry", "Reads and writes of configuration", "REGISTRY", "RegOpenKey+RegQueryValue+RegSetValue"},
        {"Network", "TCP and UDP", .ours = "network"},
        {"Heap", "Heap allocations of chosen processes", "MEMINFO", .heap = true},
        {"HeapSnapshot", "Heap allocations, for -singlesnapshot", "MEMINFO", .heap = true},
        {"Pool", "The kernel's own allocations", "POOL+MEMINFO", "PoolAlloc"},
        {"VirtualAllocation", "Mappings and the heap's break", "VIRT_ALLOC+MEMINFO", "VirtualAlloc"},
        {"Audio", "Sound glitches", .ours = "audio"},
        {"Video", "Video glitches", .ours = "video"},
        {"Power", "Idle states, frequency and energy", .ours = "power"},
        {"GPU", "Graphics jobs", .ours = "gpu"},
        {"DesktopComposition", "Display refresh", .ours = "gpu"},
        {"Handle", "Files that are opened and closed", "OB_HANDLE+PERF_COUNTER", "HandleCreate"},
        {"ReferenceSet", "The pages that programs touch", "ReferenceSet", "PageAccess+VirtualAlloc"},
        {"ResidentSet", "The memory that programs hold", "ResidentSet", "VirtualAlloc"},
        {"BootProfile", "Boot", TRANSITION},
        {"HybridBootProfile", "Boot", TRANSITION},
        {"ShutdownProfile", "Shutdown", TRANSITION},
        {"RebootProfile", "Shutdown and boot", TRANSITION},
        {"StandbyProfile", "Suspend and resume", TRANSITION},
        {"HibernateProfile", "Hibernation and resume", TRANSITION},
        {"DotNET", "The .NET runtime's events"},
        {"EdgeBrowser", "The browser's events"},
        {"InternetExplorer", "The browser's events"},
        {"HTMLActivity", "Apps' events"},
        {"HTMLResponsiveness", "Apps' events"},
        {"XAMLActivity", "Apps' events"},
        {"XAMLAppResponsiveness", "Apps' events"},
        {"XAMLHTMLAppMemoryAnalysis", "Apps' events"},
        {"Minifilter", "File system filters"},
        {"UTC", "Telemetry"},
        {"WdfTraceLoggingProvider", "The driver framework's events"},
        {0},
};

const struct wpr_profile *wpr_profile_find(const char *name)
{
	size_t length = strcspn(name, ".");
	for (const struct wpr_profile *known = wpr_profiles; known->name; known++)
		if (!strncasecmp(name, known->name, length) && !known->name[length])
			return known;
	return NULL;
}

static void add_ours(const char *name, bool light, struct profile *profile)
{
	SCOPED(profile) struct profile ours = {0};
	if (!profile_load(name, &ours, &(struct error){0}))
		abort();
	VEC_FOR(word, &ours.sources)
		profile_words_add(&profile->sources, word->text, 0);
	VEC_FOR(word, &ours.stacks)
		if (!light)
			profile_words_add(&profile->stacks, word->text, 0);
}

void wpr_profile_add(const struct wpr_profile *built_in, bool light, struct profile *profile)
{
	struct error err;
	if ((built_in->flags && !flags_add_kernel(profile, built_in->flags, &err)) ||
	    (built_in->stacks && !light && !flags_add_stacks(profile, built_in->stacks, &err)))
		abort();
	if (built_in->ours)
		add_ours(built_in->ours, light, profile);
	if (built_in->heap)
		profile_words_add(&profile->sources, "heap", 0);
	if (built_in->heap && !light)
		profile_words_add(&profile->stacks, "heap", 0);
	if (!built_in->flags && !built_in->ours)
		profile_words_add(&profile->unsupported, built_in->name, 0);
}
