//go:build unix

package guard

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// fenced returns at least size bytes that begin and end at inaccessible pages.
func fenced(t testing.TB, size int) []byte {
	t.Helper()
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	mapping, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(mapping)) })
	inner := mapping[page : page+size]
	require.NoError(t, unix.Mprotect(inner, unix.PROT_READ|unix.PROT_WRITE))
	return inner
}
