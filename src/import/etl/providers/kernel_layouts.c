// The kernel's records that become generic events, because no table is made for them.
#include "import/etl/providers/layouts.h"

#define MASKS "x32 GroupMasks[8], u32 KernelEventVersion"
#define PROCESS_COUNTERS \
	"u32 ProcessID, u32 PageFaultCount, u32 HandleCount, u32 Reserved, size PeakVirtualSize, " \
	"size PeakWorkingSetSize, size PeakPagefileUsage, size QuotaPeakPagedPoolUsage, " \
	"size QuotaPeakNonPagedPoolUsage, size VirtualSize, size WorkingSetSize, size PagefileUsage, " \
	"size QuotaPagedPoolUsage, size QuotaNonPagedPoolUsage, size PrivatePageCount"

static const struct layout layouts[] = {
        {LAYOUT_KERNEL(0x00, 5), "EventTrace/Extension", MASKS},
        {LAYOUT_KERNEL(0x00, 8), "EventTrace/RundownComplete"},
        {LAYOUT_KERNEL(0x00, 32), "EventTrace/EndExtension", MASKS},
        {LAYOUT_KERNEL(0x03, 11), "Process/Terminate", "u32 ProcessID"},
        {LAYOUT_KERNEL(0x03, 32), "Process/PerfCtr", PROCESS_COUNTERS},
        {LAYOUT_KERNEL(0x03, 33), "Process/PerfCtrRundown", PROCESS_COUNTERS},
        {LAYOUT_KERNEL(0x14, 33), "Image/KernelBase", "ptr ImageBase"},
        {LAYOUT_KERNEL(0x14, 34), "Image/HypercallPage", "ptr HypercallPageVa"},
};

const struct layout_set kernel_layouts = {{0}, "Windows Kernel", layouts, COUNT_OF(layouts)};

const char *kernel_group_name(uint8_t group)
{
	static const char *const names[] = {"EventTrace",
	                                    "DiskIO",
	                                    "Memory",
	                                    "Process",
	                                    "FileIO",
	                                    "Thread",
	                                    "TcpIp",
	                                    "Job",
	                                    "UdpIp",
	                                    "Registry",
	                                    "DbgPrint",
	                                    "SystemConfig",
	                                    [0x0e] = "Pool",
	                                    "PerfInfo",
	                                    "Heap",
	                                    "Object",
	                                    "Power",
	                                    [0x14] = "Image",
	                                    [0x18] = "StackWalk",
	                                    [0x1a] = "ALPC",
	                                    "SplitIO"};
	return group < COUNT_OF(names) ? names[group] : NULL;
}
