// Keeps Go's runtime busy on the thread's own stacks: it allocates, grows stacks, reads the clock and takes signals.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var kept [64][]*int

//go:noinline
func allocate() {
	for i := range kept {
		kept[i] = make([]*int, 5000)
	}
}

//go:noinline
func descend(depth int) byte {
	var room [500]byte
	if depth > 0 {
		room[depth] = descend(depth - 1)
	}
	return room[depth/2]
}

//go:noinline
func grow() {
	done := make(chan byte)
	for i := 0; i < 20; i++ {
		go func() { done <- descend(100) }()
		<-done
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		time.Now()
	}
}

//go:noinline
func interrupt() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, tid := syscall.Getpid(), syscall.Gettid()
	for i := 0; i < 300; i++ {
		syscall.Tgkill(pid, tid, syscall.SIGURG)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	for _, work := range []func(){allocate, grow, readClock, interrupt} {
		for end := cpuTime() + 100*time.Millisecond; cpuTime() < end; {
			work()
		}
	}
	fmt.Printf("{\"pid\": %d}\n", os.Getpid())
}
