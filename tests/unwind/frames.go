// Calls a frameless leaf through a function with a frame, for unwind_steps to check at every instruction.
package main

import (
	"runtime"
	"syscall"
)

var sink [64]int

//go:noinline
func leaf(index int) {
	sink[index&63]++
}

//go:noinline
//go:nosplit
func middle(count int) {
	for i := 0; i < count; i++ {
		leaf(i)
	}
}

// Only the first thread is stepped.
func init() {
	runtime.LockOSThread()
}

func main() {
	runtime.Breakpoint()
	middle(20)
	syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
}
