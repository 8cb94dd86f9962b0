#include "record/session.h"

const struct source tasks_source = {
        .name = "tasks",
        .lost_bit = LOST_PROCESSES,
        .tracepoints = "task_newtask task_rename sched_process_exec sched_process_exit",
        .handlers = {[RECORD_FORK] = tasks_on_fork,
                     [RECORD_EXEC] = tasks_on_exec,
                     [RECORD_EXIT] = tasks_on_exit,
                     [RECORD_RENAME] = tasks_on_rename},
};
