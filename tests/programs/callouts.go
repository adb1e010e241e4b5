// Time is spent on the thread's own stack: in C code, and in the vdso.
package main

/*
#undef TURNS // askTime() is no shorter in a guest, so this must not be
#include "burn.h"
KEEP void in_c(void) { burn(TURNS / 2); NO_TAIL_CALL(); }
*/
import "C"
import "time"

//go:noinline
func askTime() {
	for i := 0; i < 3000000; i++ {
		time.Now()
	}
}

func main() {
	C.in_c()
	askTime()
}
