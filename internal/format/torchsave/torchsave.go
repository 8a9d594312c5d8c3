// Package torchsave reads the tensors in the files that torch.save writes: a pickle that describes
// views, and the storages that they are views of. Nothing in a file is run.
package torchsave

import (
	"errors"
	"fmt"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/pickle"
)

const maxPickle = 64 << 20

// storage is a block of elements in the file.
type storage struct {
	size      int64 // in bytes
	bigEndian bool
	read      func() ([]byte, error)
	views     []*view // the distinct ones
}

// readTensors returns the tensors under root, given the storages by their keys.
func readTensors(root pickle.Value, storages map[string]*storage, budget *array.Budget) (map[string]*array.Array, error) {
	tensors, err := flatten(root)
	if err != nil {
		return nil, err
	}

	// Check and budget every view before any storage is read.
	arrays := make(map[string]*array.Array, len(tensors))
	distinct := map[string]*view{}
	var used []*storage
	for _, t := range tensors {
		v, err := parseView(t.call, storages)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.name, err)
		}
		key := fmt.Sprintf("%p %v %v %v %v", v.storage, v.Type, v.Shape, v.strides, v.offset)
		if distinct[key] == nil {
			if err := reserve(budget, v); err != nil {
				return nil, fmt.Errorf("tensor %q of shape %v: %w", t.name, v.Shape, err)
			}
			if v.storage.views == nil {
				used = append(used, v.storage)
			}
			distinct[key] = v
			v.storage.views = append(v.storage.views, v)
		}
		arrays[t.name] = &distinct[key].Array
	}
	for _, s := range used {
		if err := s.fillViews(); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

// reserve budgets a view; the first one of a storage pays for at least the whole storage.
func reserve(budget *array.Budget, v *view) error {
	earlier := v.storage.views
	if len(earlier) == 0 {
		return budget.Spend(max(v.size, v.storage.size))
	}
	if v.Type != earlier[0].Type {
		return errors.New("its storage is shared with a tensor of another dtype")
	}
	return budget.Spend(v.size)
}

// fillViews reads the storage and gives its views their data.
func (s *storage) fillViews() error {
	data, err := s.read()
	if err != nil {
		return err
	}
	size := s.views[0].Type.Size()
	if s.bigEndian {
		array.SwapBytes(data, size)
	}
	for _, v := range s.views {
		if v.size > 0 {
			v.Data = array.Gather(data[v.offset*size:], v.Type, v.Shape, v.strides)
		}
	}
	return nil
}
