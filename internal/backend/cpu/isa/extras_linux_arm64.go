//go:build !purego

package isa

import "golang.org/x/sys/unix"

func fastBFloat16Dots() bool {
	const hwcap2, hasBF16 = 26, 1 << 14
	entries, _ := unix.Auxv() // on an error there are none
	for _, entry := range entries {
		if entry[0] == hwcap2 {
			return entry[1]&hasBF16 != 0
		}
	}
	return false
}
