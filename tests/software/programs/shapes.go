// SPDX-License-Identifier: MIT

// Writes to two slices of different structs.
package main

type Circle struct{ x, y, radius int64 }
type Label struct{ shown, width int64 }

//go:noinline
func fill(circles []Circle, labels []Label) {
	for i := range circles {
		circles[i].radius = 1
	}
	for i := range labels {
		labels[i].width = 1
	}
}

func main() {
	fill(make([]Circle, 1<<18), make([]Label, 1<<18))
}
