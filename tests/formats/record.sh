#!/bin/bash
# The part of scripts/sample-trace that runs in the virtual machine, in /opt/sample beside the programs.
set -euo pipefail

modprobe -a virtio_blk ext4 crc32c uinput evdev
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0,nodiscard /dev/vda 32M
mkdir disk
mount /dev/vda disk
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/limited
echo 5000 25000 >/sys/fs/cgroup/limited/cpu.max
cp "$(modinfo -n dummy)" dummy.ko

coproc keyboard { ./keyboard; }
type_in() {
	printf %s "$1" >&"${keyboard[1]}"
	read -r -u "${keyboard[0]}"
}
read -r -u "${keyboard[0]}"
type_in +

# Minor faults, and the stacks of the most frequent events, would treble the size.
with_stacks=samples,switches,disk,hard-faults,vm,network,heap
sources=$with_stacks,interrupts,syscalls,files,memory,ipc,drivers,power,input,counters,counters:page-faults
sources+=,tracepoint:signal:signal_generate,provider:sample,function:step,usdt:sample:tick,variable:level@2Hz
mkfifo input output
./wholetrace record -o sample.wtr -e "$sources" --stacks "$with_stacks,provider,function" -F 50 -- ./sample <input >output &
recorder=$!
exec 3>input 4<output
read -r -u 4

exec 1>/dev/null
type_in k
./wholetrace mark 'the others begin'
./priorities
./jit map
./traffic udp4 4000
./traffic refused 4010
./messages pipe
./messages signals
env -C disk ../disk-requests synced
./faults disk/pages
insmod dummy.ko
(echo 0 >/sys/fs/cgroup/limited/cgroup.procs && exec ./chain-bfd brief)
read -r </etc/debian_version

exec 3>&-
wait "$recorder"
cp sample.wtr "$VM_OUT/"
