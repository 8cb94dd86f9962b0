#include "query/builtin_tags.h"

#define LIBC "libc[.-]*"

// Which of a system call's functions are in its stack depends on the kernel's version, and on what its compiler inlined
// or made a jump. So the lists name several levels, and __*_sys_NAME stands for each of a call's wrappers.
static const struct {
	const char *tag;
	long priority;
	const char *module, *functions; // the second is a list, with spaces between
} definitions[] = {
        // An interrupt has nothing to do with what it landed on.
        {"Interrupts", 3, "kernel", "asm_common_interrupt asm_sysvec_* __do_softirq handle_softirqs"},
        {"Memory\\Page faults", 2, "kernel", "asm_exc_page_fault"},
        {"Memory\\Mapping", 1, "kernel",
         "__*_sys_mmap ksys_mmap_pgoff vm_mmap_pgoff __*_sys_munmap __vm_munmap __*_sys_mremap __*_sys_mprotect "
         "do_mprotect_pkey __*_sys_madvise do_madvise __*_sys_brk"},
        {"Memory\\Reclaim", 3, "kernel", "try_to_free_pages try_to_free_mem_cgroup_pages kswapd"},
        {"Memory\\Heap", 1, "*",
         "malloc calloc realloc free cfree __libc_malloc __libc_calloc __libc_realloc __libc_free _int_malloc _int_free operator?new* operator?delete*"},
        {"Memory\\Copying", 1, LIBC, "memcpy memmove memset __memcpy_* __memmove_* __memset_*"},
        {"Files", 1, "kernel",
         "vfs_read vfs_write vfs_readv vfs_writev do_sys_openat2 __*_sys_close vfs_statx vfs_fstatat iterate_dir "
         "do_*linkat do_renameat2 do_mkdirat do_rmdir filename_*linkat filename_renameat2 filename_mkdirat filename_rmdir"},
        {"Files\\Syncing", 2, "kernel", "vfs_fsync_range do_fsync __*_sys_fsync __*_sys_fdatasync ksys_sync wb_workfn"},
        {"Network", 1, "kernel", "tcp_* udp_* udpv6_* inet_* inet6_*"},
        {"IPC", 1, "kernel", "pipe_read pipe_write anon_pipe_read anon_pipe_write unix_*"},
        {"Waiting\\Locks", 1, "kernel", "do_futex __*_sys_futex"},
        {"Waiting\\Locks", 1, LIBC, "*pthread_mutex_* *pthread_cond_* *pthread_rwlock_* *pthread_spin_*"},
        {"Waiting\\Polling", 1, "kernel", "do_epoll_wait ep_poll do_sys_poll core_sys_select do_select"},
        {"Waiting\\Sleeping", 1, "kernel", "hrtimer_nanosleep do_nanosleep"},
        {"Waiting\\Children", 1, "kernel", "do_wait"},
        {"Processes\\Starting", 1, "kernel", "kernel_clone do_execveat_common"},
        {"Processes\\Ending", 1, "kernel", "do_exit"},
        {"Dynamic linking", 1, "ld-linux*", "_dl_start _dl_relocate_object _dl_fixup _dl_open dl_main"},
        {"System calls", 0, "kernel", "do_syscall_64"},
};

void builtin_tags_add(struct stack_tags *tags)
{
	for (size_t i = 0; i < COUNT_OF(definitions); i++) {
		char *rest = arena_text(&tags->arena, definitions[i].functions, strlen(definitions[i].functions));
		for (const char *function; (function = strsep(&rest, " "));)
			vec_push(&tags->entries, (struct entry_point){definitions[i].tag, definitions[i].module,
			                                              function, definitions[i].priority});
	}
}
