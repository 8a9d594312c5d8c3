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

// This file reads the format of PyTorch 1.6 and later: a zip file with an entry for each storage.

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
	storages := map[string]*storage{}
	for name, f := range byName {
		key, ok := strings.CutPrefix(name, "data/")
		if ok {
			storages[key] = &storage{size: int64(f.UncompressedSize64), bigEndian: bigEndian,
				read: func() ([]byte, error) { return ziparchive.ReadAll(f) }}
		}
	}
	return readTensors(root, storages, budget)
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
	parsed, err := pickle.Parse(text)
	return parsed.Root, bigEndian, err
}

func readSmall(f *zip.File, limit uint64) (string, error) {
	if f.UncompressedSize64 > limit {
		return "", fmt.Errorf("entry %q has %d bytes, over the limit of %d", f.Name, f.UncompressedSize64, limit)
	}
	data, err := ziparchive.ReadAll(f)
	return string(data), err
}
