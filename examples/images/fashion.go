package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/adjoint-go/adjoint/examples/internal/idxset"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

// A source says where to find a data set of four IDX files.
type source struct {
	installed string // a folder, which is tried first
	address   string
	checksum  string // of the pixels and the labels, since copies of the files are compressed differently
}

var fashionMNIST = source{
	installed: "/usr/share/datasets/fashion-mnist", // by Debian's dataset-fashion-mnist
	address:   "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
	checksum:  "ca3ab2a37f845e1b8ae23cab1b51749a3011ba3bf1d9016176d75cbaabac376f",
}

var fashionClasses = []string{"T-shirt or top", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"}

func loadFashion(ctx context.Context, w io.Writer, p *plan) (*pictures, error) {
	training, test, err := fashionMNIST.read(ctx, w)
	if err != nil {
		return nil, err
	}
	// These pictures are framed and lit alike, so they are only shifted and mirrored.
	augment := func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
		return vision.RandomFlip(g, vision.RandomCrop(g, p.frame(g, x), p.Size, p.Size, 1))
	}
	return &pictures{samplesOf(training, augment), samplesOf(test, p.frame), fashionClasses, fashionMNIST.checksum}, nil
}

func samplesOf(set idxset.Set, transform vision.Transform) data.Dataset {
	return data.FromFunc(set.Images.Dim(0), func(ctx context.Context, i int) ([]*tensor.Tensor, error) {
		return []*tensor.Tensor{transform(data.Generator(ctx), set.Images.Narrow(0, i, 1)), set.Labels.Select(0, i)}, nil
	})
}

// read takes the installed files, or else those in the user's cache, where it downloads them once.
func (s source) read(ctx context.Context, w io.Writer) (training, test idxset.Set, err error) {
	if _, err := os.Stat(s.installed); err == nil {
		return s.readFrom(s.installed)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return training, test, err
	}
	folder := filepath.Join(cache, "adjoint", "fashion-mnist")
	if training, test, err = s.readFrom(folder); err == nil {
		return training, test, nil
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return training, test, err
	}
	_, _ = fmt.Fprintln(w, "downloading Fashion-MNIST to", folder)
	for _, name := range fileNames {
		if err := download(ctx, s.address+name, filepath.Join(folder, name)); err != nil {
			return training, test, fmt.Errorf("downloading %s: %w; copy the four files to %s, or name your own pictures with -data", name, err, folder)
		}
	}
	return s.readFrom(folder)
}

var fileNames = []string{"train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz", "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"}

func (s source) readFrom(folder string) (training, test idxset.Set, err error) {
	if training, test, err = idxset.Read(folder); err != nil {
		return training, test, err
	}
	sum := sha256.New()
	for _, t := range []*tensor.Tensor{training.Images, training.Labels, test.Images, test.Labels} {
		sum.Write(tensor.Values[uint8](t))
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != s.checksum {
		err = fmt.Errorf("the data in %s has the SHA-256 %s, not %s", folder, got, s.checksum)
	}
	return training, test, err
}

func download(ctx context.Context, address, path string) error {
	const mostBytes = 64 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", address, response.Status)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
