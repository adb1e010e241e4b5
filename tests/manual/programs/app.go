// The manual's Go program: it sorts and formats numbers.
package main

import (
	"fmt"
	"math/rand"
	"sort"
)

func render(numbers []int) int {
	return len(fmt.Sprint(numbers))
}

func rank(numbers []int) []int {
	sort.Ints(numbers)
	return numbers
}

func main() {
	for page := 0; page < 20; page++ {
		render(rank(rand.Perm(50000)))
	}
}
