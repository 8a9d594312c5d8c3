// Package idxset reads a data set that is laid out as MNIST is, in four IDX files.
package idxset

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

// Set is the training or the test images.
type Set struct {
	Images, Labels       *tensor.Tensor // Uint8 [count, height, width] and [count]
	ImageFile, LabelFile string
}

// Read reads the four files in a folder, gzipped or not.
func Read(folder string) (training, test Set, err error) {
	if training, err = readSet(folder, "train"); err != nil {
		return training, test, err
	}
	test, err = readSet(folder, "t10k")
	return training, test, err
}

func readSet(folder, prefix string) (set Set, err error) {
	if set.Images, set.ImageFile, err = readFile(folder, prefix+"-images-idx3-ubyte", 3); err != nil {
		return set, err
	}
	if set.Labels, set.LabelFile, err = readFile(folder, prefix+"-labels-idx1-ubyte", 1); err != nil {
		return set, err
	}
	if images, labels := set.Images.Dim(0), set.Labels.Dim(0); images != labels {
		return set, fmt.Errorf("%s has %d images, but %s has %d labels", set.ImageFile, images, set.LabelFile, labels)
	}
	return set, nil
}

// readFile finds a file under any of its usual spellings.
func readFile(folder, name string, rank int) (*tensor.Tensor, string, error) {
	dotted := strings.Replace(name, "-idx", ".idx", 1)
	for _, spelling := range []string{name, name + ".gz", dotted, dotted + ".gz"} {
		path := filepath.Join(folder, spelling)
		if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.IsDir() {
			continue
		}
		t, err := data.ReadIDX(path)
		if err == nil && (t.Rank() != rank || t.DType() != tensor.Uint8 || t.NumElements() == 0) {
			err = fmt.Errorf("%s holds %s of shape %v; it should hold bytes in %d dimensions, none empty", path, t.DType(), t.Shape(), rank)
		}
		return t, path, err
	}
	return nil, "", fmt.Errorf("%s has no file %s or %[2]s.gz", folder, name)
}
