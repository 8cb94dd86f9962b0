// main > checkout > addUp, which computes and sleeps.
package main

import (
	"fmt"
	"os"
	"syscall"
)

//go:noinline
func addUp(state uint64) uint64 {
	for i := 0; i < 100000000; i++ {
		state = (state ^ state>>29) * 0x9e3779b97f4a7c15
	}
	// Unlike time.Sleep, this keeps the goroutine on its thread.
	syscall.Nanosleep(&syscall.Timespec{Nsec: 200e6}, nil)
	return state
}

//go:noinline
func checkout(seed uint64) uint64 {
	return addUp(seed) % 1000
}

func main() {
	fmt.Printf("{\"pid\": %d, \"total\": %d}\n", os.Getpid(), checkout(uint64(os.Getpid())))
}
