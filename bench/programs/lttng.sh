#!/bin/sh
# Usage: lttng.sh FOLDER COMMAND...
#
# Records the command with LTTng-UST into the folder, and then prints how many events were discarded. It needs mount and
# PID namespaces of its own, which keep its daemons apart from the machine's and end them.
set -eu
folder=$1
shift
mount -t tmpfs none /run
mount -t tmpfs none /dev/shm
export LTTNG_HOME=/run
lttng-sessiond --daemonize --no-kernel
{
	lttng create bench --output "$folder"
	lttng enable-channel --userspace --subbuf-size 4M --num-subbuf 8 large
	lttng enable-event --userspace --channel large bench:step
	lttng start
} >/dev/null
"$@"
lttng stop >/dev/null 2>&1
lttng list bench | sed -n 's/.*Discarded events: *//p'
