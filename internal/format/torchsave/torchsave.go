// Package torchsave reads the tensors in the zip files that torch.save has written since PyTorch
// 1.6: a pickle that describes views, and one entry for each storage. Nothing in a file is run.
package torchsave

import (
	"archive/zip"
	"errors"
	"fmt"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/pickle"
	"github.com/adjoint-go/adjoint/internal/format/ziparchive"
)

const maxPickle = 64 << 20

// Detect reports whether an archive is torch.save's.
func Detect(files []*zip.File) bool { return records(files) != nil }

// records returns the entries beside data.pkl, without the folder that they all share.
func records(files []*zip.File) map[string]*zip.File {
	for _, f := range files {
		folder, name, _ := strings.Cut(f.Name, "/")
		if name != "data.pkl" {
			continue
		}
		byName := map[string]*zip.File{}
		for _, f := range files {
			if name, ok := strings.CutPrefix(f.Name, folder+"/"); ok {
				byName[name] = f
			}
		}
		return byName
	}
	return nil
}

// Read returns the tensors under dotted names. Names for the very same view share one Array.
func Read(files []*zip.File, budget *array.Budget) (map[string]*array.Array, error) {
	byName := records(files)
	if byName == nil {
		return nil, errors.New("not a torch.save file: it has no data.pkl")
	}
	if byName["constants.pkl"] != nil {
		return nil, errors.New("it is a TorchScript program: in Python, torch.save(torch.jit.load(path).state_dict(), newPath)")
	}
	root, bigEndian, err := readDescription(byName)
	if err != nil {
		return nil, err
	}
	tensors, err := flatten(root)
	if err != nil {
		return nil, err
	}

	// Check and budget every view before any storage is read.
	arrays := make(map[string]*array.Array, len(tensors))
	distinct := map[string]*view{}
	byStorage := map[*zip.File][]*view{}
	for _, t := range tensors {
		v, err := parseView(t.call, byName)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.name, err)
		}
		key := fmt.Sprint(v.storage.Name, v.Type, v.Shape, v.strides, v.offset)
		if distinct[key] == nil {
			if err := reserve(budget, v, byStorage[v.storage]); err != nil {
				return nil, fmt.Errorf("tensor %q of shape %v: %w", t.name, v.Shape, err)
			}
			distinct[key] = v
			byStorage[v.storage] = append(byStorage[v.storage], v)
		}
		arrays[t.name] = &distinct[key].Array
	}
	for _, f := range files {
		if views := byStorage[f]; views != nil {
			if err := fill(views, bigEndian); err != nil {
				return nil, err
			}
		}
	}
	return arrays, nil
}

// reserve budgets a view; the first one of a storage pays for at least the whole storage.
func reserve(budget *array.Budget, v *view, earlier []*view) error {
	if len(earlier) == 0 {
		return budget.Spend(max(v.size, int64(v.storage.UncompressedSize64)))
	}
	if v.Type != earlier[0].Type {
		return errors.New("its storage is shared with a tensor of another dtype")
	}
	return budget.Spend(v.size)
}

func readDescription(byName map[string]*zip.File) (root pickle.Value, bigEndian bool, err error) {
	if f := byName["byteorder"]; f != nil {
		order, err := readSmall(f, 16)
		if err != nil {
			return nil, false, err
		}
		if order != "little" && order != "big" {
			return nil, false, fmt.Errorf("corrupt: the byte order is %q", order)
		}
		bigEndian = order == "big"
	}
	text, err := readSmall(byName["data.pkl"], maxPickle)
	if err != nil {
		return nil, false, err
	}
	root, err = pickle.Parse(text)
	return root, bigEndian, err
}

func readSmall(f *zip.File, limit uint64) (string, error) {
	if f.UncompressedSize64 > limit {
		return "", fmt.Errorf("entry %q has %d bytes, over the limit of %d", f.Name, f.UncompressedSize64, limit)
	}
	data, err := ziparchive.ReadAll(f)
	return string(data), err
}

// fill reads one storage and gives its views their data.
func fill(views []*view, bigEndian bool) error {
	storage, err := ziparchive.ReadAll(views[0].storage)
	if err != nil {
		return err
	}
	size := views[0].Type.Size()
	if bigEndian {
		array.SwapBytes(storage, size)
	}
	for _, v := range views {
		if v.size > 0 {
			v.Data = array.Gather(storage[v.offset*size:], v.Type, v.Shape, v.strides)
		}
	}
	return nil
}
