// Package checkpoint saves a training run to one file, and resumes it exactly.
//
// The file is safetensors, so Python reads it too. It holds the model, the random state of every
// backend, and whatever else is passed: optimizers, schedules, loaders or values of your own.
// docs/checkpoints.md describes the format.
package checkpoint

import (
	"bytes"
	"fmt"
	"io"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
	"github.com/adjoint-go/adjoint/tensor"
)

// Stateful is a part of a training run beside the model.
//
// A value may also have a method StateName() string, which names its kind in lower-case letters,
// digits and underscores; without one its kind is "state". Load matches values to what was saved by
// their kind, and by their order within it.
type Stateful interface {
	// State returns a snapshot, from which LoadState restores the value exactly.
	State() map[string]*tensor.Tensor
	// LoadState changes nothing if it fails.
	LoadState(map[string]*tensor.Tensor) error
}

// Save writes a model, the random state and the rest to path. The file is synced and then renamed
// into place: on Unix, a crash at any moment leaves the old one or the new one, whole. The model is
// anything that nn.State takes, or nil for none. Call Save between steps, not during one.
func Save(path string, model any, rest ...Stateful) error {
	write, err := encoder(model, rest)
	if err == nil {
		err = atomicfile.Write(path, write)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: save %s: %w", path, err)
	}
	return nil
}

// Write is Save to any writer.
func Write(w io.Writer, model any, rest ...Stateful) error {
	write, err := encoder(model, rest)
	if err == nil {
		err = write(w)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: write: %w", err)
	}
	return nil
}

// Load restores a model, the random state and the rest from path. Kinds that are not passed are
// left in the file, and a nil model is skipped. Tensors take the dtype and device that the model has
// for them. To leave the random state alone, as when serving or fine-tuning, use [LoadWeights].
//
// On any error nothing has changed, and the error lists the names that are missing, unexpected or
// misshapen. If there is no file, it wraps fs.ErrNotExist.
func Load(path string, model any, rest ...Stateful) error {
	saved, err := array.WithFile(path, decode)
	if err == nil {
		err = saved.restore(model, rest)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: load %s: %w", path, err)
	}
	return nil
}

// Read is Load from the bytes of a file.
func Read(data []byte, model any, rest ...Stateful) error {
	saved, err := decode(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err == nil {
		err = saved.restore(model, rest)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: read: %w", err)
	}
	return nil
}

// LoadWeights is Load of a model's parameters and buffers alone. It does not change the random state.
func LoadWeights(path string, model any) error {
	saved, err := array.WithFile(path, decode)
	if err == nil {
		err = saved.restoreWeights(model)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: load %s: %w", path, err)
	}
	return nil
}

// ReadWeights is LoadWeights from the bytes of a file.
func ReadWeights(data []byte, model any) error {
	saved, err := decode(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err == nil {
		err = saved.restoreWeights(model)
	}
	if err != nil {
		return fmt.Errorf("checkpoint: read: %w", err)
	}
	return nil
}

func encoder(model any, rest []Stateful) (func(io.Writer) error, error) {
	c, err := capture(model, rest)
	if err != nil {
		return nil, err
	}
	return c.encoder()
}
