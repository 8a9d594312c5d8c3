package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
)

// Load reads a model with its external data. It also returns what is left of the memory that files
// of their size may unpack to. Errors do not repeat the path.
func Load(path string) (*Model, *array.Budget, error) {
	data, err := array.WithFile(path, func(file *io.SectionReader) ([]byte, error) {
		if file.Size() > MaxFileSize {
			return nil, fmt.Errorf("its %d bytes exceed the format's limit of 2 GiB", file.Size())
		}
		if err := pool.Reserve(int(file.Size())); err != nil {
			return nil, err
		}
		data := make([]byte, file.Size())
		return data, array.Fill(file, data)
	})
	if err != nil {
		return nil, nil, err
	}
	r := new(reader)
	m, err := r.model(data)
	if err != nil {
		return nil, nil, cmp.Or(mistakenFor(data), err)
	}
	budget := &array.Budget{Limit: array.DefaultLimit(int64(len(data)))}
	if len(r.external) > 0 {
		err = readExternal(filepath.Dir(path), r.external, budget)
	}
	return m, budget, err
}

// mistakenFor recognises the files that people have in place of a model, or returns nil.
func mistakenFor(data []byte) error {
	for _, other := range []struct{ start, advice string }{
		{"version https://git-lfs", "it is a Git LFS pointer, not the model; fetch that with git lfs pull"},
		{"PK\x03\x04", "it is a zip archive, such as torch.save writes; unpack it, or export the model with torch.onnx.export"},
		{"\x1f\x8b", "it is compressed with gzip; unpack it first"},
		{"<", "it is a web page or XML, not a model"},
	} {
		if bytes.HasPrefix(data, []byte(other.start)) {
			return errors.New(other.advice)
		}
	}
	if len(data) >= 8 && string(data[4:8]) == "ORTM" {
		return errors.New("it is in ONNX Runtime's own format; use the .onnx file that it was made from")
	}
	return nil
}

// readExternal gives tensors their data from files within a folder. No link leads out of it.
func readExternal(folder string, tensors []*Tensor, budget *array.Budget) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files := externalFiles{root: root, budget: budget}
	for _, t := range tensors {
		if t.Type.DType() == 0 { // it is reported with all else that is not supported
			continue
		}
		if t.Data, err = files.read(t); err != nil {
			return fmt.Errorf("the external data %q of tensor %q: %w", t.External["location"], t.Name, err)
		}
		t.External = nil
	}
	return nil
}

type externalFiles struct {
	root   *os.Root
	budget *array.Budget
	seen   []os.FileInfo // each file adds to the budget once, however many names it has
}

func (x *externalFiles) read(t *Tensor) ([]byte, error) {
	_, shape, size, err := t.layout()
	if err != nil {
		return nil, err
	}
	offset, err := strconv.ParseUint(cmp.Or(t.External["offset"], "0"), 10, 63)
	if err != nil {
		return nil, fmt.Errorf("its offset %q is not a size", t.External["offset"])
	}
	if length, stated := t.External["length"]; stated && length != strconv.FormatInt(size, 10) {
		return nil, fmt.Errorf("shape %v needs %d bytes, and its length is %q", shape, size, length)
	}
	name := filepath.FromSlash(t.External["location"])
	if !filepath.IsLocal(name) {
		return nil, errors.New("it must lie inside the model's folder")
	}
	info, err := x.root.Stat(name) // opening a pipe would block
	switch {
	case err != nil:
		return nil, fmt.Errorf("it must be a file inside the model's folder: %w", err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case size > info.Size()-int64(offset):
		return nil, fmt.Errorf("truncated: shape %v needs %d bytes from offset %d, and the file has %d", shape, size, offset, info.Size())
	}
	if !slices.ContainsFunc(x.seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		x.seen = append(x.seen, info)
		x.budget.Limit += 2 * info.Size()
	}
	if err := x.budget.Spend(size); err != nil {
		return nil, err
	}
	file, err := x.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data := pool.Fresh(int(size))
	return data, array.Fill(io.NewSectionReader(file, int64(offset), size), data)
}

// Save writes a model, and leaves the old file if it fails. If the model is too large for one file,
// the main graph's weights go into another, whose name is path with ".data" added.
func Save(path string, m *Model) error { return save(path, m, MaxFileSize) }

func save(path string, m *Model, limit int64) error {
	var e encoded
	m.encode(&e)
	if e.length() > limit {
		slim, weights := m.withExternalData(filepath.Base(path) + ".data")
		e = encoded{}
		if slim.encode(&e); e.length() > limit {
			return fmt.Errorf("even without its weights the model takes %d bytes, and the format allows 2 GiB", e.length())
		}
		if err := writePieces(path+".data", weights); err != nil {
			return err
		}
	}
	return writePieces(path, e.all())
}

// withExternalData returns a copy of m whose large initializers lie in a file, and that file's contents.
func (m *Model) withExternalData(location string) (*Model, [][]byte) {
	const smallest, alignment = 1024, 64 // ONNX Runtime reads shapes only from the model's own file
	slim, graph := *m, *m.Graph
	slim.Graph, graph.Initializers = &graph, slices.Clone(graph.Initializers)
	var pieces [][]byte
	var offset int64
	for i, t := range graph.Initializers {
		if len(t.Data) < smallest {
			continue
		}
		graph.Initializers[i] = &Tensor{Name: t.Name, Type: t.Type, Dims: t.Dims, External: map[string]string{
			"location": location, "offset": strconv.FormatInt(offset, 10), "length": strconv.Itoa(len(t.Data)),
		}}
		padding := make([]byte, -len(t.Data)&(alignment-1))
		pieces, offset = append(pieces, t.Data, padding), offset+int64(len(t.Data)+len(padding))
	}
	return &slim, pieces
}

func writePieces(path string, pieces [][]byte) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		for _, piece := range pieces {
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	})
}
