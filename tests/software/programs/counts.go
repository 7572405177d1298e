// SPDX-License-Identifier: MIT
// Touches 4096 pages of a slice, and 2048 of a package variable.
package main

var totals [2048][4096]byte

//go:noinline
func fill(pages [][4096]byte) {
	for i := range pages {
		pages[i][0] = 1
	}
}

func main() {
	fill(make([][4096]byte, 4096))
	fill(totals[:])
}
