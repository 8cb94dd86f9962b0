// The events of the .NET runtime from version 4 on, by the names that PerfView gives them. Each layout is that of the
// latest version, since versions only add fields at the end, but for those that name theirs.
#include "import/etl/providers/layouts.h"

#define CLR "u16 ClrInstanceID"
#define AND_CLR ", " CLR

#define GC_REASON \
	"u32 Reason=AllocSmall|Induced|LowMemory|Empty|AllocLarge|OutOfSpaceSOH|OutOfSpaceLOH|InducedNotForced|" \
	"Internal|InducedLowMemory|InducedCompacting|LowMemoryHost|PMFullGC|LowMemoryHostBlocking"
#define GC_TYPE "u32 Type=NonConcurrentGC|BackgroundGC|ForegroundGC"
#define SUSPEND_REASON \
	"Reason=SuspendOther|SuspendForGC|SuspendForAppDomainShutdown|SuspendForCodePitching|SuspendForShutdown|" \
	"SuspendForDebugger|SuspendForGCPrep|SuspendForDebuggerSweep"
#define ALLOCATION_KIND "u32 AllocationKind=Small|Large|Pinned"
#define GENERATION(n) "u64 GenerationSize" #n ", u64 TotalPromotedSize" #n
#define GENERATIONS GENERATION(0) ", " GENERATION(1) ", " GENERATION(2) ", " GENERATION(3)
#define BULK(values) "u32 Index, u32 Count, " CLR ", { Values[Count], " values ", }"
#define MARK "u32 HeapNum" AND_CLR
#define SAMPLED_ALLOCATION "ptr Address, ptr TypeID, u32 ObjectCountForTypeSample, u64 TotalSizeForTypeSample" AND_CLR
#define GC_JOIN "u32 Heap, u32 JoinTime=Start|End, u32 JoinType=LastJoin|Join|Restart|FirstJoin" AND_CLR ", u32 GCID"
#define GLOBAL_HISTORY \
	"u64 FinalYoungestDesired, i32 NumHeaps, u32 CondemnedGeneration, u32 Gen0ReductionCount, " GC_REASON \
	", u32 GlobalMechanisms&Concurrent|Compaction|Promotion|Demotion|CardBundles|Elevation" AND_CLR \
	", u32 PauseMode=Batch|Interactive|LowLatency|SustainedLowLatency|NoGC, u32 MemoryPressure, " \
	"u32 CondemnReasons0, u32 CondemnReasons1, u32 Count, u32 Times[Count]"

#define WORKERS "u32 ActiveWorkerThreadCount, u32 RetiredWorkerThreadCount" AND_CLR
#define IO_THREADS "u32 IOThreadCount, u32 RetiredIOThreadCount" AND_CLR
#define OVERLAPPED "ptr NativeOverlapped, ptr Overlapped"
#define MANAGED_THREAD \
	"u64 ManagedThreadID, u64 AppDomainID, u32 Flags, " \
	"u32 ManagedThreadIndex, u32 OSThreadID" AND_CLR
#define HANDLER "x64 EntryEIP, u64 MethodID, wz MethodName" AND_CLR
#define CONTENTION "u8 ContentionFlags=Managed|Native" AND_CLR
#define STACK CLR ", u16 Reserved, u32 FrameCount, ptr Frames[FrameCount]"

#define METHOD_PLACE \
	"u64 MethodID, u64 ModuleID, x64 MethodStartAddress, u32 MethodSize, u32 MethodToken, " \
	"u32 MethodFlags&Dynamic|Generic|HasSharedGenericCode|Jitted|JitHelper|ProfilerRejectedPrecompiledCode|" \
	"ReadyToRunRejectedPrecompiledCode"
#define METHOD_NAME(role) "wz " role "Namespace, wz " role "Name, wz " role "NameSignature"
#define METHOD_NAMES "wz MethodNamespace, wz MethodName, wz MethodSignature"
#define METHOD METHOD_PLACE AND_CLR ", u64 ReJITID"
#define METHOD_VERBOSE METHOD_PLACE ", " METHOD_NAMES AND_CLR ", u64 ReJITID"
#define IL_MAP \
	"u64 MethodID, u64 ReJITID, u8 MethodExtent, u16 CountOfMapEntries, i32 ILOffsets[CountOfMapEntries], " \
	"u32 NativeOffsets[CountOfMapEntries]" AND_CLR ", u64 ILVersionID"
#define INLINING METHOD_NAME("MethodBeingCompiled") ", " METHOD_NAME("Inliner") ", " METHOD_NAME("Inlinee")
#define TAIL_CALL \
	METHOD_NAME("MethodBeingCompiled") ", " METHOD_NAME("Caller") ", " METHOD_NAME("Callee") ", bool TailPrefix"

#define MODULE_FILES \
	"u32 ModuleFlags&DomainNeutral|Native|Dynamic|Manifest|IbcOptimized|ReadyToRunModule|" \
	"PartialReadyToRunModule, u32 Reserved, wz ModuleILPath, wz ModuleNativePath" AND_CLR
#define PDB(kind) "guid " kind "PdbSignature, u32 " kind "PdbAge, wz " kind "PdbBuildPath"
#define MODULE "u64 ModuleID, u64 AssemblyID, " MODULE_FILES ", " PDB("Managed") ", " PDB("Native") ", wz NativeBuildId"
#define DOMAIN_MODULE "u64 ModuleID, u64 AssemblyID, u64 AppDomainID, " MODULE_FILES
#define MODULE_RANGE CLR ", u64 ModuleID, u32 RangeBegin, u32 RangeSize, u8 RangeType"
#define ASSEMBLY \
	"u64 AssemblyID, u64 AppDomainID, u64 BindingID, " \
	"u32 AssemblyFlags&DomainNeutral|Dynamic|Native|Collectible|ReadyToRun, wz FullyQualifiedAssemblyName" AND_CLR
#define APP_DOMAIN \
	"u64 AppDomainID, u32 AppDomainFlags&Default|Executable|Shared, wz AppDomainName, u32 AppDomainIndex" AND_CLR
#define ASSEMBLY_REQUEST \
	CLR ", wz AssemblyName, wz AssemblyPath, wz RequestingAssembly, wz AssemblyLoadContext, " \
	    "wz RequestingAssemblyLoadContext"
#define VERSION(of) "u16 " of "MajorVersion, u16 " of "MinorVersion, u16 " of "BuildNumber, u16 " of "QfeNumber"
#define VERSIONS VERSION("Bcl") ", " VERSION("VM")
#define STARTUP \
	"u32 StartupFlags&CONCURRENT_GC|LOADER_OPTIMIZATION_SINGLE_DOMAIN|LOADER_OPTIMIZATION_MULTI_DOMAIN|" \
	"4:LOADER_SAFEMODE|8:LOADER_SETPREFERENCE|12:SERVER_GC|HOARD_GC_VM|SINGLE_VERSION_HOSTING_INTERFACE|" \
	"16:LEGACY_IMPERSONATION|DISABLE_COMMITTHREADSTACK|ALWAYSFLOW_IMPERSONATION|TRIM_GC_COMMIT|ETW|SERVER_BUILD|" \
	"ARM, u8 StartupMode&ManagedExe|HostedClr|IjwDll|ComActivated|Other, wz CommandLine, guid ComObjectGuid"
#define RUNTIME CLR ", u16 Sku=1:DesktopClr|CoreClr|4:Mono, " VERSIONS ", " STARTUP ", wz RuntimeDllPath"
#define BINDING \
	"u32 AppDomainID, u32 LoadContextID, u32 FromLoaderCache, u32 DynamicLoad, wz AssemblyCodebase, " \
	"wz AssemblyName" AND_CLR

// Two events, and the span between them.
#define PAIR(start_id, stop_id, span, separator, start_fields, stop_fields) \
	{start_id, span separator "Start", start_fields, .starts = span}, \
	{ \
		stop_id, span separator "Stop", stop_fields, .stops = span \
	}
#define PHASE(id, name) PAIR(id, (id) + 1, "Binding/" name, "", BINDING, BINDING)

static const struct layout runtime[] = {
        {1, "GC/Start", "u32 Count, " GC_REASON, .starts = "GC", .key_size = 4, .before_version = 1},
        {1, "GC/Start", "u32 Count, u32 Depth, " GC_REASON ", " GC_TYPE AND_CLR ", u64 ClientSequenceNumber",
         .starts = "GC", .key_size = 4},
        {2, "GC/Stop", "u32 Count, u16 Depth", .stops = "GC", .key_size = 4, .before_version = 1},
        {2, "GC/Stop", "u32 Count, u32 Depth" AND_CLR, .stops = "GC", .key_size = 4},
        {3, "GC/RestartEEStop", CLR, .stops = "GC/Suspension"},
        {4, "GC/HeapStats",
         GENERATIONS ", u64 FinalizationPromotedSize, u64 FinalizationPromotedCount, "
                     "u32 PinnedObjectCount, u32 SinkBlockCount, u32 GCHandleCount" AND_CLR ", " GENERATION(4)},
        {5, "GC/CreateSegment",
         "x64 Address, u64 Size, u32 Type=SmallObjectHeap|LargeObjectHeap|ReadOnlyHeap|PinnedObjectHeap" AND_CLR},
        {6, "GC/FreeSegment", "x64 Address" AND_CLR},
        {7, "GC/RestartEEStart", CLR},
        {8, "GC/SuspendEEStop", CLR},
        {9, "GC/SuspendEEStart", "u16 " SUSPEND_REASON, .starts = "GC/Suspension", .before_version = 1},
        {9, "GC/SuspendEEStart", "u32 " SUSPEND_REASON ", u32 Count" AND_CLR, .starts = "GC/Suspension"},
        {10, "GC/AllocationTick",
         "u32 AllocationAmount, " ALLOCATION_KIND AND_CLR
         ", u64 AllocationAmount64, ptr TypeID, wz TypeName, u32 HeapIndex, ptr Address, u64 ObjectSize"},
        {11, "GC/CreateConcurrentThread", CLR},
        {12, "GC/TerminateConcurrentThread", CLR},
        PAIR(14, 13, "GC/Finalizers", "", CLR, "u32 Count" AND_CLR),
        {15, "Type/BulkType",
         "u32 Count" AND_CLR ", { Values[Count], x64 TypeID, u64 ModuleID, u32 TypeNameID, u32 Flags, "
         "u8 CorElementType, wz TypeName, u32 TypeParameterCount, x64 TypeParameters[TypeParameterCount], }"},
        {16, "GC/BulkRootEdge", BULK("ptr RootedNodeAddress, u8 GCRootKind, u32 GCRootFlag, ptr GCRootID")},
        {17, "GC/BulkRootConditionalWeakTableElementEdge", BULK("ptr GCKeyNodeID, ptr GCValueNodeID, ptr GCRootID")},
        {18, "GC/BulkNode", BULK("ptr Address, u64 Size, x64 TypeID, u64 EdgeCount")},
        {19, "GC/BulkEdge", BULK("ptr Target, u32 ReferencingFieldID")},
        {20, "GC/SampledObjectAllocation", SAMPLED_ALLOCATION},
        {21, "GC/BulkSurvivingObjectRanges", BULK("ptr RangeBase, u64 RangeLength")},
        {22, "GC/BulkMovedObjectRanges", BULK("ptr OldRangeBase, ptr NewRangeBase, u64 RangeLength")},
        {23, "GC/GenerationRange",
         "u8 Generation, ptr RangeStart, u64 RangeUsedLength, u64 RangeReservedLength" AND_CLR},
        {25, "GC/MarkStackRoots", MARK},
        {26, "GC/MarkFinalizeQueueRoots", MARK},
        {27, "GC/MarkHandles", MARK},
        {28, "GC/MarkCards", MARK},
        {29, "GC/FinalizeObject", "ptr TypeID, ptr ObjectID" AND_CLR},
        {30, "GC/SetGCHandle", "ptr HandleID, ptr ObjectID, u32 Kind, u32 Generation, u64 AppDomainID" AND_CLR},
        {31, "GC/DestroyGCHandle", "ptr HandleID" AND_CLR},
        {32, "GC/SampledObjectAllocation", SAMPLED_ALLOCATION},
        {33, "GC/PinObjectAtGCTime", "ptr HandleID, ptr ObjectID, u64 ObjectSize, wz TypeName" AND_CLR},
        {35, "GC/Triggered", GC_REASON AND_CLR},
        {39, "GC/DynamicEvent", "wz Name, u32 DataSize, bytes Data(DataSize)" AND_CLR},
        PAIR(44, 45, "IOThreadCreation", "/", IO_THREADS, IO_THREADS),
        PAIR(46, 47, "IOThreadRetirement", "/", IO_THREADS, IO_THREADS),
        PAIR(50, 51, "ThreadPoolWorkerThread", "/", WORKERS, WORKERS),
        PAIR(52, 53, "ThreadPoolWorkerThreadRetirement", "/", WORKERS, WORKERS),
        {54, "ThreadPoolWorkerThreadAdjustment/Sample", "f64 Throughput" AND_CLR},
        {55, "ThreadPoolWorkerThreadAdjustment/Adjustment",
         "f64 AverageThroughput, u32 NewWorkerThreadCount, u32 Reason=Warmup|Initializing|RandomMove|ClimbingMove|"
         "ChangePoint|Stabilizing|Starvation|ThreadTimedOut|CooperativeBlocking" AND_CLR},
        {56, "ThreadPoolWorkerThreadAdjustment/Stats",
         "f64 Duration, f64 Throughput, f64 ThreadWave, f64 ThroughputWave, f64 ThroughputErrorEstimate, "
         "f64 AverageThroughputErrorEstimate, f64 ThroughputRatio, f64 Confidence, f64 NewControlSetting, "
         "u16 NewThreadWaveMagnitude" AND_CLR},
        {57, "ThreadPoolWorkerThread/Wait", WORKERS},
        {58, "YieldProcessorMeasurement", CLR ", f64 NsPerYield, f64 EstablishedNsPerYield"},
        {59, "ThreadPoolMinMaxThreads",
         "u16 MinWorkerThreads, u16 MaxWorkerThreads, u16 MinIOCompletionThreads, u16 MaxIOCompletionThreads" AND_CLR},
        {60, "ThreadPoolWorkingThreadCount/Start", "u32 Count" AND_CLR},
        {61, "ThreadPool/Enqueue", "ptr WorkID" AND_CLR},
        {62, "ThreadPool/Dequeue", "ptr WorkID" AND_CLR},
        {63, "ThreadPool/IOEnqueue", OVERLAPPED ", bool MultiDequeues" AND_CLR},
        {64, "ThreadPool/IODequeue", OVERLAPPED AND_CLR},
        {65, "ThreadPool/IOPack", OVERLAPPED AND_CLR},
        {70, "Thread/Creating", "ptr ID" AND_CLR},
        {71, "Thread/Running", "ptr ID" AND_CLR},
        {72, "Method/MethodDetails",
         "u64 MethodID, x64 TypeID, u32 MethodToken, u32 TypeParameterCount, u64 LoaderModuleID, "
         "x64 TypeParameters[TypeParameterCount]"},
        PAIR(73, 74, "TypeLoad", "/", "u32 TypeLoadStartID" AND_CLR ", wz TypeName",
             "u32 TypeLoadStartID" AND_CLR ", u16 LoadLevel, x64 TypeID, wz TypeName"),
        PAIR(80, 256, "Exception", "/",
             "wz ExceptionType, wz ExceptionMessage, ptr ExceptionEIP, x32 ExceptionHRESULT, "
             "u16 ExceptionFlags&HasInnerException|Nested|ReThrown|CorruptedState|CLSCompliant" AND_CLR,
             NULL),
        PAIR(81, 91, "Contention", "/", CONTENTION ", ptr LockID, ptr AssociatedObjectID, u64 LockOwnerThreadID",
             CONTENTION ", f64 DurationNs"),
        {82, "ClrStack/Walk", STACK},
        {83, "AppDomainResourceManagement/MemAllocated", "u64 AppDomainID, u64 Allocated" AND_CLR},
        {84, "AppDomainResourceManagement/MemSurvived", "u64 AppDomainID, u64 Survived, u64 ProcessSurvived" AND_CLR},
        {85, "AppDomainResourceManagement/ThreadCreated", MANAGED_THREAD},
        {86, "AppDomainResourceManagement/ThreadTerminated", "u64 ManagedThreadID, u64 AppDomainID" AND_CLR},
        {87, "AppDomainResourceManagement/DomainEnter", "u64 ManagedThreadID, u64 AppDomainID" AND_CLR},
        {88, "ILStub/StubGenerated",
         CLR ", u64 ModuleID, u64 StubMethodID, x32 StubFlags, u32 ManagedInteropMethodToken, "
             "wz ManagedInteropMethodNamespace, wz ManagedInteropMethodName, wz ManagedInteropMethodSignature, "
             "wz NativeMethodSignature, wz StubMethodSignature, wz StubMethodILCode"},
        {90, "Contention/LockCreated", "ptr LockID, ptr AssociatedObjectID" AND_CLR},
        {139, "Method/DCStartVerboseV2", METHOD_VERBOSE},
        {140, "Method/DCStopVerboseV2", METHOD_VERBOSE},
        {141, "Method/Load", METHOD},
        {142, "Method/Unload", METHOD},
        {143, "Method/LoadVerbose", METHOD_VERBOSE, .stops = "Method/Jitting", .key_size = 8},
        {144, "Method/UnloadVerbose", METHOD_VERBOSE},
        {145, "Method/JittingStarted",
         "u64 MethodID, u64 ModuleID, u32 MethodToken, u32 MethodILSize, " METHOD_NAMES AND_CLR,
         .starts = "Method/Jitting", .key_size = 8},
        {146, "Method/MemoryAllocatedForJitCode",
         "u64 MethodID, u64 ModuleID, u64 JitHotCodeRequestSize, u64 JitRODataRequestSize, "
         "u64 AllocatedSizeForJitCode, u32 JitAllocFlag" AND_CLR},
        {151, "Loader/DomainModuleLoad", DOMAIN_MODULE},
        {152, "Loader/ModuleLoad", MODULE},
        {153, "Loader/ModuleUnload", MODULE},
        {154, "Loader/AssemblyLoad", ASSEMBLY, .from_version = 1},
        {155, "Loader/AssemblyUnload", ASSEMBLY, .from_version = 1},
        {156, "Loader/AppDomainLoad", APP_DOMAIN},
        {157, "Loader/AppDomainUnload", APP_DOMAIN},
        {158, "ClrPerfTrack/ModuleRangeLoad", MODULE_RANGE},
        {159, "Method/R2RGetEntryPoint", "u64 MethodID, " METHOD_NAMES ", x64 EntryPoint" AND_CLR},
        {160, "Method/R2RGetEntryPointStart", "u64 MethodID" AND_CLR},
        {185, "Method/InliningSucceeded", INLINING AND_CLR},
        {186, "Method/InliningFailedAnsi", INLINING ", bool FailAlways, sz FailReason" AND_CLR},
        {187, "Runtime/Start", RUNTIME},
        {188, "Method/TailCallSucceeded", TAIL_CALL ", u32 TailCallType=Optimized|Recursive|Helper" AND_CLR},
        {189, "Method/TailCallFailedAnsi", TAIL_CALL ", sz FailReason" AND_CLR},
        {190, "Method/ILToNativeMap", IL_MAP},
        {191, "Method/TailCallFailed", TAIL_CALL ", wz FailReason" AND_CLR},
        {192, "Method/InliningFailed", INLINING ", bool FailAlways, wz FailReason" AND_CLR},
        {200, "GarbageCollection/IncreaseMemoryPressure", "u64 BytesAllocated" AND_CLR},
        {201, "GarbageCollection/DecreaseMemoryPressure", "u64 BytesFreed" AND_CLR},
        {202, "GC/MarkWithType", MARK ", u32 Type, u64 Promoted"},
        {203, "GC/Join", GC_JOIN},
        {204, "GC/PerHeapHistory",
         CLR ", size FreeListAllocated, size FreeListRejected, size EndOfSegAllocated, size CondemnedAllocated, "
             "size PinnedAllocated, size PinnedAllocatedAdvance, u32 RunningFreeListEfficiency, u32 CondemnReasons0, "
             "u32 CondemnReasons1, x32 CompactMechanisms, x32 ExpandMechanisms, u32 HeapIndex, size ExtraGen0Commit, "
             "u32 Count, { Generations[Count], size SizeBefore, size FreeListSpaceBefore, size FreeObjSpaceBefore, "
             "size SizeAfter, size FreeListSpaceAfter, size FreeObjSpaceAfter, size In, size PinnedSurv, "
             "size NonePinnedSurv, size Budget, }",
         .from_version = 3},
        {205, "GC/GlobalHeapHistory", GLOBAL_HISTORY},
        {208, "GC/LOHCompact",
         CLR ", u16 Count, { Values[Count], u32 TimePlan, u32 TimeCompact, u32 TimeRelocate, size TotalRefs, "
             "size ZeroRefs, }"},
        {209, "GC/FitBucketInfo",
         CLR ", u16 BucketKind=LargestFreeListItems|PlugsInCondemned, u64 TotalSize, u16 Count, "
             "{ Values[Count], u16 Index, u16 Reserved, u32 Count, size Size, }"},
        PAIR(250, 251, "ExceptionCatch", "/", HANDLER, NULL),
        PAIR(252, 253, "ExceptionFinally", "/", HANDLER, NULL),
        PAIR(254, 255, "ExceptionFilter", "/", HANDLER, NULL),
        {280, "TieredCompilation/Settings", CLR ", x32 Flags"},
        {281, "TieredCompilation/Pause", CLR},
        {282, "TieredCompilation/Resume", CLR ", u32 NewMethodCount"},
        PAIR(283, 284, "TieredCompilation/BackgroundJit", "", CLR ", u32 PendingMethodCount",
             CLR ", u32 PendingMethodCount, u32 JittedMethodCount"),
        PAIR(290, 291, "AssemblyLoader", "/", ASSEMBLY_REQUEST,
             ASSEMBLY_REQUEST ", bool Success, wz ResultAssemblyName, wz ResultAssemblyPath, bool Cached"),
        {292, "AssemblyLoader/ResolutionAttempted",
         CLR ", wz AssemblyName, u16 Stage, wz AssemblyLoadContext, u16 Result, wz ResultAssemblyName, "
             "wz ResultAssemblyPath, wz ErrorMessage"},
        {296, "AssemblyLoader/KnownPathProbed", CLR ", wz FilePath, u16 Source, x32 Result"},
        PAIR(301, 302, "WaitHandleWait", "/", "u8 WaitSource=Unknown|MonitorWait, ptr AssociatedObjectID" AND_CLR, CLR),
        {303, "AllocationSampling",
         ALLOCATION_KIND AND_CLR ", ptr TypeID, wz TypeName, ptr Address, u64 ObjectSize, u64 SampledByteOffset"},
};

static const struct layout rundown[] = {
        {0, "ClrStack/Walk", STACK},
        {10, "GC/SettingsRundown",
         "u64 HardLimit, u64 LOHThreshold, u64 PhysicalMemoryConfig, u64 Gen0MinBudgetConfig, u64 Gen0MaxBudgetConfig, "
         "u32 HighMemPercentConfig, x32 BitSettings" AND_CLR},
        {141, "Method/DCStart", METHOD},
        {142, "Method/DCStop", METHOD},
        {143, "Method/DCStartVerbose", METHOD_VERBOSE},
        {144, "Method/DCStopVerbose", METHOD_VERBOSE},
        {145, "Method/DCStartComplete", CLR},
        {146, "Method/DCStopComplete", CLR},
        {147, "Method/DCStartInit", CLR},
        {148, "Method/DCStopInit", CLR},
        {149, "Method/ILToNativeMapDCStart", IL_MAP},
        {150, "Method/ILToNativeMapDCStop", IL_MAP},
        {151, "Loader/DomainModuleDCStart", DOMAIN_MODULE},
        {152, "Loader/DomainModuleDCStop", DOMAIN_MODULE},
        {153, "Loader/ModuleDCStart", MODULE},
        {154, "Loader/ModuleDCStop", MODULE},
        {155, "Loader/AssemblyDCStart", ASSEMBLY, .from_version = 1},
        {156, "Loader/AssemblyDCStop", ASSEMBLY, .from_version = 1},
        {157, "Loader/AppDomainDCStart", APP_DOMAIN},
        {158, "Loader/AppDomainDCStop", APP_DOMAIN},
        {159, "Loader/ThreadDCStop", MANAGED_THREAD},
        {160, "ClrPerfTrack/ModuleRangeDCStart", MODULE_RANGE},
        {161, "ClrPerfTrack/ModuleRangeDCStop", MODULE_RANGE},
        {187, "Runtime/Start", RUNTIME},
        {280, "TieredCompilationRundown/SettingsDCStart", CLR ", x32 Flags"},
};

static const struct layout private[] = {
        {2, "GC/Settings", "u64 SegmentSize, u64 LargeObjectSegmentSize, bool ServerGC" AND_CLR},
        {4, "GC/PerHeapHistory"},
        {5, "GC/GlobalHeapHistory", GLOBAL_HISTORY},
        {6, "GC/Join", GC_JOIN},
        {7, "GC/MarkStackRoots", MARK},
        {8, "GC/MarkFinalizeQueueRoots", MARK},
        {9, "GC/MarkHandles", MARK},
        {10, "GC/MarkCards", MARK},
        {11, "GC/BGCStart", CLR},
        {12, "GC/BGC1stNonCondStop", CLR},
        {13, "GC/BGC1stConStop", CLR},
        PAIR(14, 15, "GC/BGC2ndNonCon", "", CLR, CLR),
        PAIR(16, 17, "GC/BGC2ndCon", "", CLR, CLR),
        {18, "GC/BGCPlanStop", CLR},
        {19, "GC/BGCSweepStop", CLR},
        {20, "GC/BGCDrainMark", "u64 Objects" AND_CLR},
        {21, "GC/BGCRevisit", "u64 Pages, u64 Objects, u32 IsLarge" AND_CLR},
        {22, "GC/BGCOverflow", "u64 Min, u64 Max, u64 Objects, u32 IsLarge" AND_CLR ", u32 GenNumber"},
        PAIR(23, 24, "GC/BGCAllocWait", "", "u32 Reason" AND_CLR, "u32 Reason" AND_CLR),
        {25, "GC/FullNotify", "u32 GenNumber, u32 IsAlloc" AND_CLR},
        {151, "ClrStack/Walk", STACK},
        PHASE(159, "PolicyPhase"),
        PHASE(161, "NgenPhase"),
        PHASE(163, "LookupAndProbingPhase"),
        PHASE(165, "LoaderPhase"),
        PHASE(167, "Phase"),
        PHASE(169, "DownloadPhase"),
        PHASE(171, "LoaderAssemblyInitPhase"),
        PHASE(173, "LoaderMappingPhase"),
        PHASE(175, "LoaderDeliverEventsPhase"),
        {188, "NgenBinder/NgenBind", CLR ", u64 BindingID, u32 ReasonCode, wz AssemblyName"},
        {192, "GC/FinalizeObject", "ptr TypeID, ptr ObjectID" AND_CLR ", wz TypeName"},
        {196, "Binding/FusionMessage", CLR ", bool Prepend, wz Message"},
        {197, "Binding/FusionErrorCode", CLR ", u32 Category, x32 ErrorCode"},
        {199, "GC/PinPlugAtGCTime", "ptr PlugStart, ptr PlugEnd, ptr GapBeforeSize" AND_CLR},
};

const struct layout_set clr_runtime_layouts = {ETL_GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4),
                                               "Microsoft-Windows-DotNETRuntime", runtime, COUNT_OF(runtime)};
const struct layout_set clr_rundown_layouts = {ETL_GUID(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18),
                                               "Microsoft-Windows-DotNETRuntimeRundown", rundown, COUNT_OF(rundown)};
const struct layout_set clr_private_layouts = {ETL_GUID(0x763fd754, 0x7086, 0x4dfe, 0x95eb, 0xc01a46faf4ca),
                                               "Microsoft-Windows-DotNETRuntimePrivate", private, COUNT_OF(private)};
