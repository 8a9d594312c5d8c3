package data

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// State returns the loader's position as Int64 scalars: "epoch", "offset" (the samples used in it,
// over all ranks) and "seed", with "samples" and "shuffle" to recognise the loader by,
// and "order" if it has weights or lengths.
// It is the same on every rank.
func (l *Loader) State() map[string]*tensor.Tensor {
	state := map[string]*tensor.Tensor{}
	for name, v := range l.stateValues() {
		state[name] = tensor.Scalar(v)
	}
	return state
}

func (l *Loader) stateValues() map[string]int64 {
	at := l.current()
	values := map[string]int64{
		"epoch": int64(at.epoch), "offset": int64(at.offset), "seed": int64(at.seed),
		"samples": int64(l.samples), "shuffle": 0,
	}
	if l.shuffle {
		values["shuffle"] = 1
	}
	if l.digest != 0 {
		values["order"] = int64(l.digest)
	}
	return values
}

// LoadState moves the loader to a saved position and takes on its seed. The batch size, the workers
// and the ranks may differ from the saved run's: the samples go on in the same order. Only under
// SimilarLengths does that order depend on the batch size, which must then stay. On an error nothing has changed.
func (l *Loader) LoadState(state map[string]*tensor.Tensor) error {
	at, err := l.parseState(state)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && l.ranging {
		err = errors.New("a loop is ranging over the loader")
	}
	if err != nil {
		return fmt.Errorf("data.Loader.LoadState: %w", err)
	}
	l.position = at
	return nil
}

func (l *Loader) parseState(state map[string]*tensor.Tensor) (position, error) {
	own, saved := l.stateValues(), map[string]int64{}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch t := state[name]; {
		case t == nil:
			problems = append(problems, fmt.Errorf("%q is missing", name))
		case t.DType() != tensor.Int64 || len(t.Shape()) != 0:
			problems = append(problems, fmt.Errorf("%q is %v of shape %v, not an int64 scalar", name, t.DType(), t.Shape()))
		default:
			saved[name] = tensor.Values[int64](t)[0]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if _, ok := own[name]; !ok {
			problems = append(problems, fmt.Errorf("%q is unexpected", name))
		}
	}
	switch epoch, offset := saved["epoch"], saved["offset"]; {
	case problems != nil:
		return position{}, errors.Join(problems...)
	case saved["samples"] != own["samples"]:
		return position{}, fmt.Errorf("the position is in a dataset of %d samples, and this one has %d", saved["samples"], l.samples)
	case saved["shuffle"] != own["shuffle"]:
		return position{}, errors.New("one of the saved loader and this one shuffles, and the other does not")
	case saved["order"] != own["order"]:
		return position{}, errors.New("the saved loader had other weights or lengths, or grouped its lengths for another batch size")
	case epoch < 0 || epoch >= math.MaxInt || offset < 0 || offset > own["samples"]:
		return position{}, fmt.Errorf("there is no sample %d of epoch %d", offset, epoch)
	default:
		return position{seed: uint64(saved["seed"]), epoch: int(epoch), offset: int(offset)}, nil
	}
}
