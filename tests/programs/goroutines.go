// Time is spent in the main goroutine, in another one, and in the garbage collector.
package main

var kept [][]int

//go:noinline
func burn(turns int) int {
	x := 1
	for i := 0; i < turns; i++ {
		x = x*1103515245 + 12345
	}
	return x
}

//go:noinline
func allocate() {
	for i := 0; i < 3000000; i++ {
		kept = append(kept[:len(kept)%100000], make([]int, 8))
	}
}

//go:noinline
func worker(done chan int) {
	done <- burn(150000000)
}

func main() {
	done := make(chan int)
	go worker(done)
	allocate()
	burn(150000000)
	<-done
}
