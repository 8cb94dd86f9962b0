#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: lays scratch memory over the host's read-only root, runs /job there and powers off.
set -e
/bin/busybox --install -s /bin
while read -r module; do
	insmod "/modules/$module"
done </modules/order

share=trans=virtio,version=9p2000.L,msize=512000
mkdir /host /scratch /new
mount -t 9p -o "$share,ro,cache=loose" host /host
mount -t tmpfs scratch /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work root /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
mount -t devtmpfs devtmpfs /new/dev
mount -t tmpfs -o mode=755 run /new/run
mkdir -m 1777 /new/dev/pts /new/dev/shm /new/run/scratch /new/run/out
mount -t devpts devpts /new/dev/pts
mount -t 9p -o "$share,cache=mmap" out /new/run/out
ln -s /proc/self/fd /new/dev/fd
cp /job /bin/busybox /new/run/
ip link set lo up
hostname localhost

# switch_root, not chroot: a process that enters a new mount namespace must find the same root there.
# shellcheck disable=SC2016
exec switch_root /new /bin/sh -c '
	port=$(echo /dev/vport*p1)
	/bin/bash /run/job </dev/null >"$port" 2>"${port%1}2"
	echo $? >"${port%1}3"
	/run/busybox poweroff -f'
