// Package ziparchive opens the zip files of .npz and torch.save, having checked that the sizes in
// their directories are possible.
package ziparchive

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"

	"github.com/adjoint-go/adjoint/internal/format/array"
)

// Open returns the files of an archive, without its folders.
func Open(r *io.SectionReader) ([]*zip.File, error) {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Nothing is extracted, so names are harmless.
		return nil, fmt.Errorf("truncated or corrupt zip archive: %w", err)
	}
	var files []*zip.File
	seen := map[string]bool{}
	left := uint64(r.Size())
	for _, f := range archive.File {
		packed, size := f.CompressedSize64, f.UncompressedSize64
		switch {
		case f.Flags&1 != 0:
			return nil, fmt.Errorf("entry %q is encrypted", f.Name)
		case f.Method != zip.Store && f.Method != zip.Deflate:
			return nil, fmt.Errorf("entry %q uses compression method %d; only deflate is supported", f.Name, f.Method)
		case packed > left: // The sum also catches entries that overlap.
			return nil, fmt.Errorf("corrupt: entry %q claims %d bytes, more than the file can hold", f.Name, packed)
		case f.Method == zip.Store && size != packed, size > packed*array.MaxDeflateRatio:
			return nil, fmt.Errorf("corrupt: entry %q claims to unpack %d bytes to %d", f.Name, packed, size)
		case seen[f.Name]:
			return nil, fmt.Errorf("entry %q appears twice", f.Name)
		}
		left -= packed
		seen[f.Name] = true
		if !f.FileInfo().IsDir() {
			files = append(files, f)
		}
	}
	return files, nil
}

// ReadAll returns an entry's contents, whose size the caller has budgeted, and checks their CRC.
func ReadAll(f *zip.File) ([]byte, error) {
	if f.Method != zip.Store && f.UncompressedSize64 > array.TrustedSize {
		if err := read(f, nil); err != nil {
			return nil, err
		}
	}
	data := make([]byte, f.UncompressedSize64)
	return data, read(f, data)
}

// read fills data from the start of the entry, then runs to its end, where package zip checks the
// size and the CRC.
func read(f *zip.File, data []byte) error {
	r, err := f.Open()
	if err == nil {
		defer func() { _ = r.Close() }()
		if err = array.Fill(r, data); err == nil {
			_, err = io.Copy(io.Discard, r)
		}
	}
	if err != nil && (f.CRC32 != 0 || !errors.Is(err, zip.ErrChecksum)) { // torch.save can be told to leave CRCs zero.
		return fmt.Errorf("entry %q is corrupt: %w", f.Name, err)
	}
	return nil
}
