// Inlined calls in Go. One function's name looks like the suffix of a C compiler.
package main

type counter struct{ total uint64 }

var shared counter

func (c *counter) add(value uint64) {
	for i := 0; i < 100; i++ {
		c.total = (c.total*31 + value) % 1000003
	}
}

func middle(value uint64) {
	shared.add(value ^ 5)
}

//go:noinline
func cold(count uint64) {
	for i := uint64(0); i < count; i++ {
		middle(i)
	}
}

func main() {
	cold(1000000)
}
