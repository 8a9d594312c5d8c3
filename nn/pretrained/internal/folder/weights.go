package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/bridge"
	"github.com/adjoint-go/adjoint/internal/format/safetensors"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// weightFiles are in the order in which transformers looks for them.
var weightFiles = []string{"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"}

// Weights returns the model's tensors, mapped where their format allows it.
func (f *Folder) Weights() (map[string]*tensor.Tensor, error) {
	for _, name := range weightFiles {
		path, err := f.Path(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && filepath.Ext(name) == ".json" {
			err = f.fetchShards(name)
		}
		if err != nil {
			return nil, err
		}
		return tensorio.Map(path)
	}
	return nil, fmt.Errorf("it has no weights: none of %s", strings.Join(weightFiles, ", "))
}

func (f *Folder) fetchShards(indexFile string) error {
	index, err := f.Settings(indexFile)
	if err != nil {
		return err
	}
	delete(f.Kept, indexFile) // a saved model is one file
	shardOf := get[map[string]string](index, "weight_map", nil, "the file of each tensor")
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(shardOf))) {
		if !filepath.IsLocal(shard) {
			return fmt.Errorf("%s names %q, which is not in its folder", indexFile, shard)
		}
		if _, err := f.Path(shard); err != nil {
			return fmt.Errorf("%s names the shard %s: %w", indexFile, shard, err)
		}
	}
	return index.Err()
}

// WriteWeights writes the file that Weights looks for first.
func WriteWeights(dir string, tensors map[string]*tensor.Tensor) error {
	arrays, err := bridge.Arrays(tensors)
	if err != nil {
		return err
	}
	file := safetensors.File{Arrays: arrays, Metadata: map[string]string{"format": "pt"}} // older transformers insist
	return create(dir, weightFiles[0], func(w io.Writer) error { return safetensors.Write(w, file) })
}
