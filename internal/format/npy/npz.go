package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/ziparchive"
)

// ReadArchive reads the entries of a .npz file that hold numbers. It checks every header before it
// reads any data. It warns of the objects and dates that it skips, since they may stand for numbers.
func ReadArchive(files []*zip.File, budget *array.Budget) (map[string]*array.Array, error) {
	var numeric []*zip.File
	var headers []header
	var skipped []error
	for _, f := range files {
		h, err := entryHeader(f)
		if err == nil {
			err = budget.Spend(int64(f.UncompressedSize64))
		}
		switch {
		case errors.Is(err, errNoNumbers):
			skipped = append(skipped, fmt.Errorf("entry %q: %w", f.Name, err))
		case err != nil:
			return nil, fmt.Errorf("entry %q: %w", f.Name, err)
		default:
			numeric, headers = append(numeric, f), append(headers, h)
		}
	}
	if numeric == nil && skipped != nil {
		return nil, skipped[0]
	}
	for _, cause := range skipped {
		if !errors.Is(cause, errStrings) {
			slog.Warn("tensorio: skipped an entry of a .npz file", "cause", cause)
		}
	}
	arrays := make(map[string]*array.Array, len(numeric))
	for i, f := range numeric {
		name := strings.TrimSuffix(f.Name, ".npy")
		if arrays[name] != nil {
			return nil, fmt.Errorf("two entries are named %q", name)
		}
		data, err := ziparchive.ReadAll(f)
		if err != nil {
			return nil, err
		}
		arrays[name] = headers[i].decode(data[int64(len(data))-headers[i].dataSize:])
	}
	return arrays, nil
}

func entryHeader(f *zip.File) (header, error) {
	r, err := f.Open()
	if err != nil {
		return header{}, err
	}
	defer func() { _ = r.Close() }()
	return readHeader(r, int64(f.UncompressedSize64))
}

// WriteArchive writes a .npz file, compressed or not. Equal contents give equal bytes.
func WriteArchive(w io.Writer, arrays map[string]*array.Array, compress bool) error {
	method := zip.Store
	if compress {
		method = zip.Deflate
	}
	earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		if !utf8.ValidString(name) || strings.Contains(name, "\x00") { // Python cuts a name at a NUL.
			return fmt.Errorf(".npz cannot hold a tensor named %q", name)
		}
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method, Modified: earliest})
		if err == nil {
			err = Write(entry, arrays[name])
		}
		if err != nil {
			return fmt.Errorf("tensor %q: %w", name, err)
		}
	}
	return archive.Close()
}
