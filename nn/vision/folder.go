package vision

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

// Folder lists the pictures in a folder that has a folder for each class.
type Folder struct {
	Classes []string // The name of each label.
	Files   []string // The path of each sample.
	Labels  []int    // The class of each sample.
	Skipped []string // Files that lie in no class, or whose names are not those of pictures.
}

// A picture that Read cannot decode is listed too, so that a phone's HEIC files are not left out in silence.
var pictureExtensions = strings.Fields(".jpg .jpeg .jpe .jfif .mpo .png .webp .tif .tiff .bmp .gif .heic .heif .avif .jxl .ppm .pgm")

// What systems leave in folders, besides the names that begin with a dot.
var clutter = []string{"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found", "Thumbs.db", "desktop.ini", "Icon\r"}

// ReadFolder finds the pictures at any depth below each of root's folders, and opens none of them.
// It follows symbolic links, and passes over hidden files and those that systems leave behind.
//
// The classes are the folders' names in order, and each must have a picture. For a second set, such
// as the test pictures, pass the first one's classes: the labels then agree even if a class is absent.
func ReadFolder(root string, classes ...string) (*Folder, error) {
	f := &Folder{Classes: slices.Clone(classes)}
	if err := f.findClasses(root); err != nil {
		return nil, fmt.Errorf("vision: read the folder %s: %w", root, err)
	}
	return f, nil
}

func (f *Folder) findClasses(root string) error {
	given := len(f.Classes) > 0
	top, err := os.Stat(root)
	if err != nil {
		return err
	}
	entries, err := entriesOf(root)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.folder == nil {
			f.Skipped = append(f.Skipped, e.path)
			continue
		}
		label := slices.IndexFunc(f.Classes, func(class string) bool { return norm.NFC.String(class) == e.name })
		if label < 0 && given {
			return fmt.Errorf("%q is not among the %d classes that were given", e.name, len(f.Classes))
		}
		if label < 0 {
			label, f.Classes = len(f.Classes), append(f.Classes, e.name)
		}
		before := len(f.Files)
		if err := f.findPictures(e, label, []fs.FileInfo{top}); err != nil {
			return err
		}
		if len(f.Files) == before && !given {
			return fmt.Errorf("the class %q has no pictures", e.name)
		}
	}
	if len(f.Files) == 0 {
		return errors.New("it has no folders of pictures; each class needs one of its own")
	}
	return nil
}

func (f *Folder) findPictures(in entry, label int, parents []fs.FileInfo) error {
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, in.folder) }) {
		return fmt.Errorf("%s is a link to a folder that holds it", in.path)
	}
	entries, err := entriesOf(in.path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		switch {
		case e.folder != nil:
			if err := f.findPictures(e, label, append(parents, in.folder)); err != nil {
				return err
			}
		case slices.Contains(pictureExtensions, strings.ToLower(filepath.Ext(e.name))):
			f.Files, f.Labels = append(f.Files, e.path), append(f.Labels, label)
		default:
			f.Skipped = append(f.Skipped, e.path)
		}
	}
	return nil
}

type entry struct {
	name, path string
	folder     fs.FileInfo // nil for a file
}

// entriesOf joins the accents that macOS stores apart, so that names and their order are the same on every system.
func entriesOf(folder string) ([]entry, error) {
	all, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, d := range all {
		if strings.HasPrefix(d.Name(), ".") || slices.Contains(clutter, d.Name()) {
			continue
		}
		e := entry{name: norm.NFC.String(d.Name()), path: filepath.Join(folder, d.Name())}
		if !d.Type().IsRegular() {
			info, err := os.Stat(e.path)
			if err != nil {
				return nil, err
			}
			if info.IsDir() {
				e.folder = info
			}
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// Transform prepares one image. It draws from g, the sample's own stream, so that a run repeats
// with any number of workers.
type Transform func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor

// Dataset returns the samples, each an image and an Int64 label. A picture is read with the options
// whenever it is asked for, and one that is broken gives an error with its path. The transform must
// give all images one size, and may be nil if they have it already.
func (f *Folder) Dataset(transform Transform, opts ...Option) data.Dataset {
	files, labels := slices.Clone(f.Files), slices.Clone(f.Labels)
	return data.FromFunc(len(files), func(ctx context.Context, i int) ([]*tensor.Tensor, error) {
		if len(labels) != len(files) {
			return nil, fmt.Errorf("vision: the folder has %d files, but %d labels", len(files), len(labels))
		}
		x, err := Read(files[i], opts...)
		if err != nil {
			return nil, err
		}
		if transform != nil {
			if err := tensor.Try(func() { x = transform(data.Generator(ctx), x) }); err != nil {
				return nil, fmt.Errorf("vision: transform %s: %w", files[i], err)
			}
		}
		return []*tensor.Tensor{x, tensor.Scalar(int64(labels[i]))}, nil
	})
}
