//go:build !unix

package mapped

import (
	"errors"
	"io"
)

// Supported reports whether this system maps files. Windows could, but would then refuse to replace one.
const Supported = false

// Bytes fails.
func Bytes(*io.SectionReader) ([]byte, error) { return nil, errors.ErrUnsupported }

// Evict does nothing.
func Evict([]byte) {}
