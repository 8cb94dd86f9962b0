// The kernel's records that become generic events, because no table is made for them.
#include "import/etl/providers/layouts.h"

#define MASKS "x32 GroupMasks[8], u32 KernelEventVersion"
#define PROCESS_COUNTERS \
	"u32 ProcessID, u32 PageFaultCount, u32 HandleCount, u32 Reserved, size PeakVirtualSize, " \
	"size PeakWorkingSetSize, size PeakPagefileUsage, size QuotaPeakPagedPoolUsage, " \
	"size QuotaPeakNonPagedPoolUsage, size VirtualSize, size WorkingSetSize, size PagefileUsage, " \
	"size QuotaPagedPoolUsage, size QuotaNonPagedPoolUsage, size PrivatePageCount"
#define DEVICE_NAMES "wz DeviceID, wz DeviceDescription, wz FriendlyName, wz PdoName"
#define DEVICE_CLASS "guid ClassGuid, u32 UpperFiltersCount, u32 LowerFiltersCount"
#define DEVICE_DRIVERS "wz ServiceName, wz UpperFilters[UpperFiltersCount], wz LowerFilters[LowerFiltersCount]"
#define INTERRUPT "u32 IRQNum, u32 DeviceDescriptionLen, wz DeviceDescription"
#define PRIORITIES "u32 ThreadID, u8 OldPriority, u8 NewPriority, bytes Pad(2)"
#define SPIN_LOCK_SETTINGS \
	"u32 SpinLockSpinThreshold, u32 SpinLockContentionSampleRate, u32 SpinLockAcquireSampleRate, " \
	"u32 SpinLockHoldThreshold"
#define CONFIG(opcode, name) LAYOUT_KERNEL(0x0b, opcode), "SystemConfig/" name

static const struct layout layouts[] = {
        {LAYOUT_KERNEL(0x00, 5), "EventTrace/Extension", MASKS},
        {LAYOUT_KERNEL(0x00, 8), "EventTrace/RundownComplete"},
        {LAYOUT_KERNEL(0x00, 32), "EventTrace/EndExtension", MASKS},
        {LAYOUT_KERNEL(0x02, 14), "Memory/HardPageFault", "ptr VirtualAddress, ptr ProgramCounter"},
        {LAYOUT_KERNEL(0x03, 11), "Process/Terminate", "u32 ProcessID"},
        {LAYOUT_KERNEL(0x03, 32), "Process/PerfCtr", PROCESS_COUNTERS},
        {LAYOUT_KERNEL(0x03, 33), "Process/PerfCtrRundown", PROCESS_COUNTERS},
        {LAYOUT_KERNEL(0x05, 41), "Thread/SpinLock",
         "ptr SpinLockAddress, ptr CallerAddress, u64 AcquireTime, u64 ReleaseTime, u32 WaitTimeInCycles, "
         "u32 SpinCount, u32 ThreadID, u32 InterruptCount, u8 Irql, u8 AcquireDepth, u8 Flag, bytes Pad(5)"},
        {LAYOUT_KERNEL(0x05, 48), "Thread/SetPriority", PRIORITIES},
        {LAYOUT_KERNEL(0x05, 49), "Thread/SetBasePriority", PRIORITIES},
        {LAYOUT_KERNEL(0x05, 51), "Thread/SetPagePriority", PRIORITIES},
        {LAYOUT_KERNEL(0x05, 52), "Thread/SetIoPriority", PRIORITIES},
        {LAYOUT_KERNEL(0x05, 66), "Thread/AutoBoostSetFloor",
         "ptr Lock, u32 ThreadID, u8 NewCpuPriorityFloor, u8 OldCpuPriority, u8 IoPriorities, u8 BoostFlags"},
        {LAYOUT_KERNEL(0x05, 67), "Thread/AutoBoostClearFloor",
         "ptr LockAddress, u32 ThreadID, u16 BoostBitmap, bytes Pad(2)"},
        {LAYOUT_KERNEL(0x05, 68), "Thread/AutoBoostEntryExhaustion", "ptr LockAddress, u32 ThreadID, bytes Pad(4)"},
        {LAYOUT_KERNEL(0x09, 34), "Registry/Counters", "u64 Counters[11]"},
        {LAYOUT_KERNEL(0x09, 35), "Registry/Config", "u32 CurrentControlSet"},
        {CONFIG(10, "CPU"), "u32 MHz, u32 NumberOfProcessors, u32 MemSize, u32 PageSize, u32 AllocationGranularity, "
                            "wz ComputerName(256), wz DomainName(134), size HyperThreadingFlag"},
        {CONFIG(11, "PhyDisk"),
         "u32 DiskNumber, u32 BytesPerSector, u32 SectorsPerTrack, u32 TracksPerCylinder, u64 Cylinders, "
         "u32 SCSIPort, u32 SCSIPath, u32 SCSITarget, u32 SCSILun, wz Manufacturer(256), u32 PartitionCount, "
         "u8 WriteCacheEnabled, u8 Pad, wz BootDriveLetter(3), wz Spare(2)"},
        {CONFIG(12, "LogDisk"),
         "u64 StartOffset, u64 PartitionSize, u32 DiskNumber, u32 Size, u32 DriveType, wz DriveLetterString(4), "
         "u32 Pad1, u32 PartitionNumber, u32 SectorsPerCluster, u32 BytesPerSector, u32 Pad2, "
         "i64 NumberOfFreeClusters, i64 TotalNumberOfClusters, wz FileSystem(16), u32 VolumeExt, u32 Pad3",
         .from_version = 2},
        {CONFIG(13, "NIC"),
         "x64 PhysicalAddr, u32 PhysicalAddrLen, u32 Ipv4Index, u32 Ipv6Index, wz NICDescription, "
         "wz IpAddresses, wz DnsServerAddresses",
         .from_version = 2},
        {CONFIG(14, "Video"),
         "u32 MemorySize, u32 XResolution, u32 YResolution, u32 BitsPerPixel, u32 VRefresh, wz ChipType(256), "
         "wz DACType(256), wz AdapterString(256), wz BiosString(256), wz DeviceID(256), u32 StateFlags"},
        {CONFIG(15, "Services"),
         "u32 ProcessID, u32 ServiceState, u32 SubProcessTag, wz ServiceName, wz DisplayName, wz ProcessName, "
         "wz LoadOrderGroup, wz SvchostGroup",
         .from_version = 2},
        {CONFIG(16, "Power"), "u8 S1, u8 S2, u8 S3, u8 S4, u8 S5, bytes Pad(3)"},
        {CONFIG(17, "Network"), "u32 TcbTablePartitions, u32 MaxHashTableSize, u32 MaxUserPort, u32 TcpTimedWaitDelay"},
        {CONFIG(21, "IRQ"), "x64 IRQAffinity, " INTERRUPT, .before_version = 3},
        {CONFIG(21, "IRQ"), "x64 IRQAffinity, u16 IRQGroup, u16 Reserved, " INTERRUPT},
        {CONFIG(22, "PnP"), "u32 IDLength, u32 DescriptionLength, u32 FriendlyNameLength, " DEVICE_NAMES,
         .before_version = 4},
        {CONFIG(22, "PnP"), DEVICE_CLASS ", " DEVICE_NAMES ", " DEVICE_DRIVERS, .before_version = 5},
        {CONFIG(22, "PnP"), DEVICE_CLASS ", x32 DevStatus, u32 DevProblem, " DEVICE_NAMES ", " DEVICE_DRIVERS},
        {CONFIG(23, "IDEChannel"),
         "u32 TargetID, u32 DeviceType, u32 DeviceTimingMode, u32 LocationInformationLen, wz LocationInformation"},
        {CONFIG(25, "Platform"), "wz SystemManufacturer, wz SystemProductName, wz BiosDate, wz BiosVersion"},
        {CONFIG(28, "DPI"), "u32 MachineDPI, u32 UserDPI"},
        {CONFIG(29, "CodeIntegrity"), "x32 CodeIntegrityInfo"},
        {CONFIG(30, "TelemetryConfiguration"), "guid MachineId"},
        {CONFIG(33, "DeviceFamily"), "u64 UAPInfo, u32 DeviceFamily, u32 DeviceForm"},
        {CONFIG(34, "FlightIds"), "wz UpdateId, wz FlightIdList"},
        {CONFIG(35, "Processors"), "u32 ProcessorIndex, x32 FeatureSet, u32 ProcessorSpeed, wz ProcessorName(64), "
                                   "wz ProcessorIdentifier(128), wz VendorIdentifier(16)"},
        {CONFIG(36, "VirtualizationConfigInfo"), "u8 VbsEnabled, u8 HvciEnabled, u8 HyperVisorEnabled, u8 Reserved"},
        {CONFIG(37, "BootConfigInfo"),
         "u64 BootFlags, u32 FirmwareType, u8 SecureBootEnabled, u8 SecureBootCapable, u16 Reserved"},
        {LAYOUT_KERNEL(0x0f, 47), "PerfInfo/PMCSample",
         "ptr InstructionPointer, u32 ThreadID, u16 ProfileSource, bytes Pad(2)"},
        {LAYOUT_KERNEL(0x0f, 51), "PerfInfo/SysClEnter", "ptr SysCallAddress"},
        {LAYOUT_KERNEL(0x0f, 52), "PerfInfo/SysClExit", "x32 SysCallNtStatus"},
        {LAYOUT_KERNEL(0x0f, 58), "PerfInfo/DebuggerEnabled", "rest Size"},
        {LAYOUT_KERNEL(0x0f, 75), "PerfInfo/SpinLockStart", SPIN_LOCK_SETTINGS},
        {LAYOUT_KERNEL(0x0f, 76), "PerfInfo/SpinLockEnd", SPIN_LOCK_SETTINGS},
        {LAYOUT_KERNEL(0x10, 32), "Heap/Create", "ptr HeapHandle, x32 HeapFlags"},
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
