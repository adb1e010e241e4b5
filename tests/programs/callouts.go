// Time is spent on the thread's own stack: in C code, and in the vdso.
package main

/*
#include "burn.h"
KEEP void in_c(void) { burn(TURNS * 2); NO_TAIL_CALL(); }
*/
import "C"
import (
	"os/signal"
	"syscall"
	"time"
)

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

//go:noinline
func askTime() {
	for i := 0; i < 2000; i++ {
		time.Now()
	}
}

// The runtime calls the C library's sigaction() from assembly.
//
//go:noinline
func ignoreSignal() {
	for i := 0; i < 200; i++ {
		signal.Ignore(syscall.SIGUSR1)
	}
}

// What the calls cost differs much between kernels, so the C code sets how long they go on.
func main() {
	C.in_c()
	inC := cpuTime()
	for cpuTime() < 2*inC {
		askTime()
	}
	for cpuTime() < 2*inC+inC/2 {
		ignoreSignal()
	}
}
