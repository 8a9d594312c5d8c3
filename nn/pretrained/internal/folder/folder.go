// Package folder reads and writes the files of a model as transformers lays them out.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
	"github.com/adjoint-go/adjoint/internal/format/jsonfile"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/hub"
)

// Folder is a model's files, on the disk or on the hub.
type Folder struct {
	// Path returns where a file lies, having fetched it if need be. For an absent one the error is fs.ErrNotExist.
	Path func(name string) (string, error)
	// Kept holds the files that have been read, for a saved model to have beside it.
	Kept map[string][]byte
}

// Open returns the folder at source, or else the model of that name on the hub.
func Open(ctx context.Context, source string, progress io.Writer) (*Folder, error) {
	f := &Folder{Kept: map[string][]byte{}}
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		f.Path = func(name string) (string, error) {
			path := filepath.Join(source, filepath.FromSlash(name))
			_, err := os.Stat(path)
			return path, errors.Join(err, ctx.Err())
		}
		return f, nil
	case err == nil:
		return nil, errors.New("it is a file; give the folder that holds config.json")
	case source == "" || filepath.IsAbs(source) || strings.HasPrefix(source, ".") || strings.HasPrefix(source, "~"):
		return nil, fmt.Errorf("there is no such folder: %w", err)
	}
	repo, err := hub.Open(source, hub.Options{Progress: progress})
	if err != nil {
		return nil, fmt.Errorf("there is no such folder, and %w", err)
	}
	f.Path = func(name string) (string, error) { return repo.File(ctx, name) }
	return f, nil
}

// Keep reads those of some small files that exist into Kept.
func (f *Folder) Keep(names ...string) error {
	for _, name := range names {
		if _, err := f.keep(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f *Folder) keep(name string) (path string, err error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is not a file in the model's folder", name)
	}
	if path, err = f.Path(name); err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > jsonfile.MaxSize) {
		return "", fmt.Errorf("%s must be a plain file of at most %d MiB", name, jsonfile.MaxSize>>20)
	}
	f.Kept[name], err = os.ReadFile(path)
	return path, err
}

// Decode reads a JSON file, and reports whether it exists.
func Decode[T any](f *Folder, name string, into *T) (found bool, err error) {
	path, err := f.keep(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, jsonfile.Read(path, into)
}

// Settings reads a JSON object. An absent file gives settings whose Fields are nil.
func (f *Folder) Settings(name string) (*Settings, error) {
	s := &Settings{file: name, err: new(error)}
	_, err := Decode(f, name, &s.Fields)
	return s, err
}

// WriteFiles writes files under dir, each whole or not at all.
func WriteFiles(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err := create(dir, name, func(w io.Writer) error {
			_, err := w.Write(files[name])
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func create(dir, name string, write func(io.Writer) error) error {
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, write)
}
