//go:build unix

package mapped

import (
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Supported reports whether this system maps files.
const Supported = true

var mappings struct {
	sync.Mutex
	all []mapping
}

type mapping struct {
	file os.FileInfo
	data []byte
}

// Bytes returns all of a file that array.WithFile has opened. The bytes must not be written.
func Bytes(r *io.SectionReader) ([]byte, error) {
	outer, _, size := r.Outer()
	f := outer.(*os.File)
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if size > math.MaxInt {
		return nil, fmt.Errorf("its %d bytes are too many for a 32-bit program", size)
	}
	mappings.Lock()
	defer mappings.Unlock()
	for _, m := range mappings.all {
		if os.SameFile(m.file, info) && int64(len(m.data)) == size {
			return m.data, nil
		}
	}
	data, err := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map it: %w", err)
	}
	mappings.all = append(mappings.all, mapping{info, data})
	return data, nil
}

// Evict gives the system back the memory of a part of a mapped file, which is read again if it is needed.
// Any other bytes are left alone.
func Evict(part []byte) {
	address := func(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
	mappings.Lock()
	defer mappings.Unlock()
	for _, m := range mappings.all {
		if start := address(part) - address(m.data); start < uintptr(len(m.data)) {
			page := int(start) / os.Getpagesize() * os.Getpagesize()
			_ = unix.Madvise(m.data[page:int(start)+len(part)], unix.MADV_DONTNEED) // only advice
		}
	}
}
