// Package tensorio reads and writes tensors in the files that Python uses: safetensors, NumPy's
// .npy and .npz, and (for reading) the files of torch.save.
//
// Files need not be trusted. Nothing in one is ever run, and every size that a header claims is
// checked against the file and against a limit before memory is allocated for it. docs/files.md
// lists the formats and the limits.
//
// The formats are parsed here because the Go libraries for them do not keep those promises: npyio
// and gopickle allocate whatever a header claims, and nlpodyssey/safetensors needs the whole file
// in memory before it checks anything.
package tensorio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
	"github.com/adjoint-go/adjoint/internal/format/bridge"
	"github.com/adjoint-go/adjoint/internal/format/npy"
	"github.com/adjoint-go/adjoint/internal/format/safetensors"
	"github.com/adjoint-go/adjoint/internal/format/torchsave"
	"github.com/adjoint-go/adjoint/internal/format/ziparchive"
	"github.com/adjoint-go/adjoint/tensor"
)

// Read returns the tensors in a .safetensors, .npz, .npy or torch.save file. The contents decide
// the format, so names such as model.bin and last.ckpt work too.
//
// A path that ends in .json is the index of a model in shards, such as model.safetensors.index.json.
// The result has the tensors of all the shards, which must lie in the index's folder.
//
// A .npy array, or a lone tensor from torch.save, has the key "". Nested containers are flattened
// with dots ("model.layers.0.weight"), and their other values are skipped, as are the entries of a
// .npz file that hold no numbers. Dtypes are kept, except that uint16 becomes Int32, uint32 and
// uint64 become Int64, and 8-bit floats BFloat16.
//
// A file may unpack to 256 MiB plus 64 times its size. [ReadLimited] sets another limit.
func Read(path string) (map[string]*tensor.Tensor, error) {
	return readPath(path, func(size int64) *array.Budget { return &array.Budget{Limit: array.DefaultLimit(size)} })
}

// Map is [Read] without the copy: the tensors of a safetensors file lie in the file, mapped into memory.
// The system reads them when they are first used, and processes share them. Other formats, and all
// on systems that are not Unix, are read as usual.
//
// The file stays mapped until the program ends. Do not write to it: to replace it, rename another
// over it, as [Write] does.
func Map(path string) (map[string]*tensor.Tensor, error) {
	return readPath(path, func(size int64) *array.Budget { return &array.Budget{Limit: array.DefaultLimit(size), Map: true} })
}

// ReadLimited is [Read] for a file that may unpack to maxBytes. Raise the limit for
// highly compressed files that you trust; lower it for uploads.
func ReadLimited(path string, maxBytes int64) (map[string]*tensor.Tensor, error) {
	return readPath(path, func(int64) *array.Budget { return &array.Budget{Limit: maxBytes} })
}

var errUnknownFormat = errors.New("truncated, corrupt or not a safetensors, .npy, .npz or torch.save file")

func readPath(path string, budgetFor func(fileSize int64) *array.Budget) (map[string]*tensor.Tensor, error) {
	tensors, err := array.WithFile(path, func(r *io.SectionReader) (map[string]*tensor.Tensor, error) {
		tensors, err := read(r, extension(path), budgetFor(r.Size()))
		if errors.Is(err, errUnknownFormat) && extension(path) == ".json" {
			return readShards(r, filepath.Dir(path), budgetFor)
		}
		return tensors, err
	})
	if errors.Is(err, array.ErrLimit) {
		err = fmt.Errorf("%w (ReadLimited sets the limit)", err)
	}
	if err != nil {
		return nil, fmt.Errorf("tensorio: read %s: %w", path, err)
	}
	return tensors, nil
}

func read(r *io.SectionReader, extension string, budget *array.Budget) (map[string]*tensor.Tensor, error) {
	arrays, err := readArrays(r, extension, budget)
	if err != nil {
		return nil, err
	}
	return bridge.Tensors(arrays)
}

func readArrays(r *io.SectionReader, extension string, budget *array.Budget) (map[string]*array.Array, error) {
	start := make([]byte, min(r.Size(), 512))
	if _, err := r.ReadAt(start, 0); err != nil {
		return nil, err
	}
	begins := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case safetensors.Detect(start): // First, since its header's length can look like any short magic number.
	case begins(npy.Magic):
		a, err := npy.Read(r, budget)
		return map[string]*array.Array{"": a}, err
	case begins("PK\x03\x04"), begins("PK\x05\x06"):
		files, err := ziparchive.Open(r)
		if err != nil {
			return nil, err
		}
		if torchsave.Detect(files) {
			return torchsave.Read(files, budget)
		}
		return npy.ReadArchive(files, budget)
	case torchsave.DetectLegacy(start):
		return torchsave.ReadLegacy(r, budget)
	case begins("version https://git-lfs"):
		return nil, errors.New("it is a Git LFS pointer, not the file itself: run git lfs pull")
	case extension == ".safetensors": // Its reader says what is wrong.
	case begins("\x80"):
		return nil, errors.New("it is a plain pickle: load it in Python and save it again with torch.save")
	case bytes.HasPrefix(start[min(len(start), 257):], []byte("ustar")):
		return nil, errors.New("it is a tar archive: unpack it or, if an early PyTorch wrote it, load it in Python and save it again")
	default:
		return nil, fmt.Errorf("%w: it begins %.32q", errUnknownFormat, start)
	}
	file, err := safetensors.Read(r, budget)
	return file.Arrays, err
}

// Write saves tensors in the format that the path's extension names: .safetensors, .npz, or .npy
// for a single tensor under any key. Only safetensors has BFloat16.
//
// The file is synced and then renamed into place. On Unix a crash leaves the old one or the new one, whole.
func Write(path string, tensors map[string]*tensor.Tensor) error {
	return writePath(path, tensors, false)
}

// WriteCompressed is [Write] for a .npz file with deflated entries, like numpy.savez_compressed.
func WriteCompressed(path string, tensors map[string]*tensor.Tensor) error {
	return writePath(path, tensors, true)
}

func writePath(path string, tensors map[string]*tensor.Tensor, compress bool) error {
	write, err := writer(extension(path), tensors, compress)
	if err == nil {
		err = atomicfile.Write(path, write)
	}
	if err != nil {
		return fmt.Errorf("tensorio: write %s: %w", path, err)
	}
	return nil
}

func writer(extension string, tensors map[string]*tensor.Tensor, compress bool) (func(io.Writer) error, error) {
	arrays, err := bridge.Arrays(tensors)
	switch {
	case err != nil:
		return nil, err
	case extension == ".npz":
		return func(w io.Writer) error { return npy.WriteArchive(w, arrays, compress) }, nil
	case compress:
		return nil, errors.New("only .npz files can be compressed")
	case extension == ".safetensors":
		return func(w io.Writer) error { return safetensors.Write(w, safetensors.File{Arrays: arrays}) }, nil
	case extension != ".npy":
		return nil, errors.New("the name must end in .safetensors, .npz or .npy; PyTorch loads the first with safetensors.torch.load_file")
	}
	for _, a := range arrays {
		if len(arrays) == 1 {
			return func(w io.Writer) error { return npy.Write(w, a) }, nil
		}
	}
	return nil, fmt.Errorf("a .npy file holds one tensor, not %d: write .npz or .safetensors", len(arrays))
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }
