#include "control/windows/flags.h"

#define ALWAYS ""

const struct kernel_flag kernel_flags[] = {
        {"PROC_THREAD", "ProcessThread", ALWAYS, "Processes and threads"},
        {"LOADER", "Loader", ALWAYS, "Programs and libraries"},
        {"PROFILE", "SampledProfile", "samples", "CPU samples"},
        {"CSWITCH", "CSwitch", "switches", "Context switches"},
        {"COMPACT_CSWITCH", "CompactCSwitch", "switches", "Context switches"},
        {"DISPATCHER", "ReadyThread", "switches", "Wake-ups"},
        {"DPC", "DPC DPCQueue", "interrupts", "Softirqs, tasklets and work items"},
        {"INTERRUPT", "Interrupt", "interrupts", "Hard interrupts"},
        {"INTERRUPT_STEER", "InterruptSteer", NULL, "Interrupt steering"},
        {"WDF_DPC", "WDFDPC", "interrupts", "Drivers' tasklets and work items"},
        {"WDF_INTERRUPT", "WDFInterrupt", "interrupts", "Drivers' interrupt handlers"},
        {"SYSCALL", "SystemCall", "syscalls", "System calls"},
        {"PRIORITY", "ThreadPriority IdealProcessor", "switches", "Priorities and migrations"},
        {"SPINLOCK", "SpinLock SynchronizationObjects", "tracepoint:lock:contention_*", "Waits for kernel locks"},
        {"KQUEUE", "KernelQueue WorkerThread", "tracepoint:workqueue:*", "Work queues"},
        {"ALPC", "Alpc", "ipc", "Pipes, unix sockets and signals"},
        {"PERF_COUNTER", "ProcessCounter", "counters", "What each process uses"},
        {"DISK_IO", "DiskIO", "disk", "Disk requests"},
        {"DISK_IO_INIT", "DiskIOInit DiskIOInitialization", "disk", "Who began each disk request"},
        {"FILE_IO", "FileIO", "files", "File operations and their results"},
        {"FILE_IO_INIT", "FileIOInit FileIOInitialization", "files", "File operations"},
        {"HARD_FAULTS", "HardFaults", "hard-faults", "Page faults that wait for a disk"},
        {"FILENAME", "Filename", ALWAYS, "The paths of the files that events are about"},
        {"SPLIT_IO", "SplitIO", "disk", "Disk requests that were split"},
        {"REGISTRY", "Registry", "config", "Reads and writes of configuration"},
        {"REG_HIVE", "RegistryHive RegistryNotify", NULL, "Registry hives"},
        {"DRIVERS", "Drivers", "drivers", "Module loads, initcalls and device callbacks"},
        {"POWER", "Power", "power", "Frequency, energy and temperature"},
        {"CC", "CacheFlush CC", "tracepoint:writeback:writeback_single_inode*", "Write-back from the page cache"},
        {"NETWORKTRACE", "NetworkTrace", "network", "TCP and UDP"},
        {"VIRT_ALLOC", "VirtualAllocation", "vm", "Mappings and the heap's break"},
        {"MEMINFO", "MemoryInfo", "memory", "The machine's memory by kind"},
        {"ALL_FAULTS", "AllFaults", "faults", "Every page fault"},
        {"MEMINFO_WS", "MemoryInfoWS", "memory", "Each process's resident size"},
        {"VAMAP", "VAMap", "vm", "Mapped files"},
        {"FOOTPRINT", "FootPrint", "memory", "Each process's resident size"},
        {"MEMORY", "Memory", "memory", "Memory by kind and by process"},
        {"REFSET", "ReferenceSet", "faults", "The first touch of each page"},
        {"HIBERRUNDOWN", "HiberRundown", NULL, "Memory at hibernation"},
        {"CONTMEMGEN", "ContiguousMemorygeneration",
         "tracepoint:compaction:mm_compaction_begin tracepoint:compaction:mm_compaction_end", "Memory compaction"},
        {"POOL", "Pool", "tracepoint:kmem:kmalloc tracepoint:kmem:kfree", "The kernel's own allocations"},
        {"CPU_CONFIG", "CpuConfig", ALWAYS, "The machine's processors"},
        {"SESSION", "Session", NULL, "Logon sessions"},
        {"IDLE_STATES", "IdleStates", "power", "Idle states"},
        {"TIMER", "Timer", "interrupts", "Kernel timers"},
        {"CLOCKINT", "ClockInterrupt", "interrupts", "Timer interrupts"},
        {"IPI", "IPI", "interrupts", "Interrupts between processors"},
        {"OPTICAL_IO", "OpticalIO", "disk", "Disk requests, of any drive"},
        {"OPTICAL_IO_INIT", "OpticalIOInit", "disk", "Disk requests, of any drive"},
        {"FLT_IO_INIT", "FilterIOInit", NULL, "File system filters"},
        {"FLT_IO", "FilterIO", NULL, "File system filters"},
        {"FLT_FASTIO", "FilterIOFastIO FastIO", NULL, "File system filters"},
        {"FLT_IO_FAILURE", "FilterIOFailure", NULL, "File system filters"},
        {"KE_CLOCK", "KeClock", NULL, "Changes of the clock's resolution"},
        {"PMC_PROFILE", "PmcProfile", "counters", "Samples by hardware counter, with -PmcProfile"},
        {"OB_HANDLE", "Handle", "files", "Files that are opened and closed"},
        {"OB_OBJECT", "Object", NULL, "Kernel objects"},
        {0},
};

#define EVERY_GROUP "PROC_THREAD+LOADER+"

const struct kernel_group kernel_groups[] = {
        {"Base", EVERY_GROUP "DISK_IO+HARD_FAULTS+PROFILE+MEMINFO+MEMINFO_WS"},
        {"Diag", EVERY_GROUP "DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PERF_COUNTER+COMPACT_CSWITCH"},
        {"DiagEasy", EVERY_GROUP "DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PERF_COUNTER"},
        {"Latency", EVERY_GROUP "DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PROFILE"},
        {"FileIO", EVERY_GROUP "DISK_IO+HARD_FAULTS+FILE_IO+FILE_IO_INIT"},
        {"IOTrace", EVERY_GROUP "DISK_IO+HARD_FAULTS+CSWITCH"},
        {"ResumeTrace", EVERY_GROUP "DISK_IO+HARD_FAULTS+PROFILE+POWER"},
        {"SysProf", EVERY_GROUP "PROFILE"},
        {"ResidentSet", EVERY_GROUP "DISK_IO+HARD_FAULTS+MEMORY+MEMINFO+VAMAP+SESSION+VIRT_ALLOC"},
        {"ReferenceSet", EVERY_GROUP "HARD_FAULTS+MEMORY+FOOTPRINT+VIRT_ALLOC+MEMINFO+VAMAP+SESSION+REFSET+MEMINFO_WS"},
        {"Network", EVERY_GROUP "NETWORKTRACE"},
        {0},
};

const struct stack_flags stack_flags[] = {
        {"Profile", "SampledProfile", "samples"},
        {"CSwitch ReadyThread ThreadSetPriority ThreadSetBasePriority", "ThreadDCStart ThreadDCEnd", "switches"},
        {"PmcInterrupt", "", "counters"},
        {"SyscallEnter SyscallExit", "SystemCallEnter SystemCallExit", "syscalls"},
        {"DiskReadInit DiskWriteInit DiskFlushInit SplitIO", "", "disk"},
        {"FileCreate FileCleanup FileClose FileRead FileWrite FileSetInformation FileDelete FileRename FileDirEnum "
         "FileFlush FileQueryInformation FileFSCTL FileDirNotify FileOpEnd HandleCreate HandleClose HandleDuplicate",
         "", "files"},
        {"HardFault PagefaultHard", "", "hard-faults"},
        {"PagefaultTransition PagefaultDemandZero PagefaultCopyOnWrite PagefaultGuard PagefaultAV PageAccess "
         "PageAccessEx PageRangeAccess",
         "", "faults"},
        {"VirtualAlloc VirtualFree MapFile UnMapFile PagefileMappedSectionCreate PagefileMappedSectionDelete",
         "VirtualAllocation", "vm"},
        {"HeapCreate HeapAlloc HeapRealloc HeapFree HeapDestroy HeapRangeCreate HeapRangeReserve HeapRangeRelease "
         "HeapRangeDestroy",
         "HeapAllocation HeapReallocation", "heap"},
        {"RegCloseKey RegCreateKey RegDeleteKey RegDeleteValue RegEnumerateKey RegEnumerateValueKey RegFlush "
         "RegKcbCreate RegKcbDelete RegOpenKey RegQueryKey RegQueryMultipleValue RegQueryValue RegSetInformation "
         "RegSetValue RegVirtualize",
         "RegistryCloseKey RegistryCreateKey RegistryDeleteKey RegistryDeleteValue RegistryEnumerateKey "
         "RegistryEnumerateValueKey RegistryFlush RegistryKcbCreate RegistryKcbDelete RegistryOpenKey RegistryQueryKey "
         "RegistryQueryMultipleValue RegistryQueryValue RegistrySetInformation RegistrySetValue RegistryVirtualize",
         "config"},
        {"AlpcClosePort AlpcConnectFail AlpcConnectRequest AlpcConnectSuccess AlpcReceiveMessage AlpcSendMessage "
         "AlpcUnwait AlpcWaitForNewMessage AlpcWaitForReply",
         "", "ipc"},
        {"PoolAlloc PoolFree PoolAllocSession PoolFreeSession ContiguousMemoryGeneration ExecutiveResource "
         "KernelQueueEnqueue KernelQueueDequeue CcFlushCache CcFlushSection CcWriteBehind",
         "PoolAllocation PoolAllocationSession", "tracepoint"},
        {"ProcessCreate ProcessDelete ThreadCreate ThreadDelete ImageLoad ImageUnload Mark ProfileSetInterval"},
        {"MiniFilterPreOpInit MiniFilterPostOpInit RegHiveInit RegHiveDestroy RegHiveLink RegHiveDirty"},
        {"PageRelease PageRangeRelease PageRemovedfromWorkingSet PagefileBackedImageMapping"},
        {"CritSecCollision KernelSignal KernelSignalInit KernelSync KernelSyncAll KernelWaitSync KernelWaitSyncAll "
         "TimerSetOneShot TimerSetPeriodic"},
        {"CcCanIWriteFail CcLazyWriteScan CcReadAhead CcWorkitemComplete CcWorkitemDequeue CcWorkitemEnqueue"},
        {"PowerDeviceNotify PowerDeviceNotifyComplete PowerIdleStateChange PowerPerfStateChange PowerPreSleep "
         "PowerPostSleep PowerSessionCallout PowerSessionCalloutReturn PowerSetDevicesState "
         "PowerSetDevicesStateReturn PowerSetPowerAction PowerSetPowerActionReturn PowerThermalConstraint"},
        {"ThreadPoolCreate ThreadPoolClose ThreadPoolSetMinThreads ThreadPoolSetMaxThreads ThreadPoolCallbackCancel "
         "ThreadPoolCallbackDequeue ThreadPoolCallbackEnqueue ThreadPoolCallbackStart ThreadPoolCallbackStop"},
        {0},
};
