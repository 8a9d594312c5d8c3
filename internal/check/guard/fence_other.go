//go:build !unix

package guard

import (
	"testing"
	"unsafe"
)

// fenced returns at least size ordinary bytes, aligned for any element.
func fenced(_ testing.TB, size int) []byte {
	words := make([]uint64, (size+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
}
