package array

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/adjoint-go/adjoint/internal/core/pool"
)

const (
	// MaxDeflateRatio bounds how far deflate can expand: 258 bytes from two bits.
	MaxDeflateRatio = 1032

	// TrustedSize is the largest claim of a compressed stream that is allocated on its word. A
	// larger stream is unpacked twice, the first time only to measure it.
	TrustedSize = 64 << 20
)

// ErrLimit marks a file that may be sound but needs more memory than its Budget.
var ErrLimit = errors.New("over the size limit")

// DefaultLimit is how many bytes of arrays a file of the given size may unpack to.
func DefaultLimit(fileSize int64) int64 { return 256<<20 + 64*fileSize }

// Budget counts the bytes that one file's arrays take.
type Budget struct {
	Limit int64
	// Map lets a reader return arrays that lie in the mapped file, and so take no memory of their own.
	Map   bool
	spent int64
}

// Spend reserves n bytes, or fails with ErrLimit. It also fails unless memory is at hand for all
// that was reserved, since readers allocate only after their last call.
func (b *Budget) Spend(n int64) error {
	if n > b.Limit-b.spent {
		return fmt.Errorf("%w: the contents need at least %d bytes, and %d are allowed",
			ErrLimit, uint64(b.spent)+uint64(n), b.Limit)
	}
	b.spent += n
	return pool.Reserve(int(min(b.spent, math.MaxInt)))
}

// Fill reads exactly len(data) bytes, and calls a short read a truncated file.
func Fill(r io.Reader, data []byte) error {
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("truncated: the data ends early")
	}
	return err
}

// CheckLength compares the bytes of data that a header claims with those that follow it.
func CheckLength(shape []int, claimed, held int64) error {
	switch {
	case held < claimed:
		return fmt.Errorf("truncated or mislabelled: shape %v needs %d bytes of data, but there are only %d", shape, claimed, held)
	case held > claimed:
		return fmt.Errorf("corrupt or mislabelled: shape %v needs %d bytes of data, but there are more", shape, claimed)
	}
	return nil
}

// WithFile opens a regular file that is not empty and calls read on it. Errors do not repeat the
// path: callers put it in front.
func WithFile[R any](path string, read func(*io.SectionReader) (R, error)) (result R, err error) {
	defer func() {
		if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // A wrapped one has context to keep.
			err = pathErr.Err
		}
	}()
	// Opening a pipe would block, so look first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return result, err
	case info.IsDir():
		return result, errors.New("it is a directory, not a file")
	case !info.Mode().IsRegular():
		return result, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer func() { _ = f.Close() }()
	// The path may name a newer file by now.
	if info, err = f.Stat(); err != nil {
		return result, err
	}
	if info.Size() == 0 {
		return result, errors.New("the file is empty")
	}
	return read(io.NewSectionReader(f, 0, info.Size()))
}
