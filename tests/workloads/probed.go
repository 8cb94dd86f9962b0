// Recursion that makes the runtime move the stack, in goroutines that take turns.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var room [64]int
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	room[depth%len(room)] = descend(depth - 1)
	return room[depth%len(room)] + 1
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			if descend(99) != 99 {
				os.Exit(1)
			}
		}()
	}
	group.Wait()
	fmt.Printf("{\"pid\": %d}\n", os.Getpid())
}
