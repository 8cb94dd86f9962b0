// Part of trace/events.h: how threads are ranked and placed.
#pragma once

// clang-format off
#define FIELDS_priority(F, e) \
	F(e, TIME,    time_ns,      "A thread has this priority from here on; it may be the same as before") \
	F(e, THREAD,  thread,       "Thread") \
	F(e, I64,     priority,     "The one in effect: -1 for deadline, 0 to 99 for real time, else 120 plus the nice value") \
	F(e, I64,     base,         "Its own, without any that it inherits") \
	F(e, I64,     nice,         "Its nice value") \
	F(e, STRING,  policy,       "normal, batch, idle, fifo, round-robin, deadline or ext") \
	F(e, THREAD,  donor,        "Thread that it inherits from")

#define FIELDS_migration(F, e) \
	F(e, TIME,    time_ns,      "A thread is moved to another CPU") \
	F(e, THREAD,  thread,       "Thread") \
	F(e, I32,     from_cpu,     "CPU that it leaves") \
	F(e, U16,     cpu,          "CPU that it goes to") \
	F(e, STRING,  reason,       "wakeup, balance or affinity")

#define FIELDS_throttle(F, e) \
	F(e, TIME,    time_ns,      "A thread that could run is held back, since its control group has used its CPU quota") \
	F(e, U16,     cpu,          "CPU that it is queued on") \
	F(e, THREAD,  thread,       "Thread") \
	F(e, STRING,  cgroup,       "The group whose quota it is") \
	F(e, I64,     refill_ns,    "Time from here until the group's next period begins")

#define EVENTS_scheduling(E) E(priority, LOST_SWITCHES) E(migration, LOST_SWITCHES) E(throttle, LOST_SWITCHES)
// clang-format on
