package data

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// Dataset is a numbered collection of samples, each made of one or more tensors.
type Dataset interface {
	// Len returns the number of samples.
	Len() int
	// Get returns the samples at the given indices, stacked along the first axis of each tensor.
	// A Loader never asks for none, and calls Get from other goroutines, several at once if it has
	// several Workers.
	Get(ctx context.Context, indices []int) ([]*tensor.Tensor, error)
}

// FromTensors returns the dataset whose sample i is row i of each tensor, such as images and labels.
func FromTensors(tensors ...*tensor.Tensor) (Dataset, error) {
	if len(tensors) == 0 {
		return nil, errors.New("data.FromTensors: no tensors")
	}
	for i, t := range tensors {
		if t == nil || len(t.Shape()) == 0 {
			return nil, fmt.Errorf("data.FromTensors: tensor %d is nil or has no axis of samples", i)
		}
		if first := tensors[0].Shape(); t.Shape()[0] != first[0] {
			return nil, fmt.Errorf("data.FromTensors: shapes %v and %v differ in their number of samples", first, t.Shape())
		}
	}
	return tensorRows(slices.Clone(tensors)), nil
}

type tensorRows []*tensor.Tensor

func (d tensorRows) Len() int { return d[0].Shape()[0] }

func (d tensorRows) Get(_ context.Context, indices []int) (batch []*tensor.Tensor, err error) {
	if err := checkIndices(indices, d.Len()); err != nil {
		return nil, err
	}
	batch = make([]*tensor.Tensor, len(d))
	err = tensor.Try(func() {
		for i, t := range d {
			place := t.Spec()
			place.DType = tensor.Int64
			batch[i] = t.IndexSelect(0, tensor.FromSlice(indices).To(place))
		}
	})
	if err != nil {
		return nil, err
	}
	return batch, nil
}

// FromFunc returns a dataset of n samples that are made on demand, for example by decoding image
// files. Every sample must have the same number of tensors, of the same shapes.
// For random augmentation, draw from Generator(ctx).
func FromFunc(n int, sample func(ctx context.Context, index int) ([]*tensor.Tensor, error)) Dataset {
	return onDemand{n: n, sample: sample}
}

type onDemand struct {
	n       int
	sample  func(context.Context, int) ([]*tensor.Tensor, error)
	padding []float64 // for each of the first tensors, which are ragged
}

func (d onDemand) Len() int { return d.n }

func (d onDemand) Get(ctx context.Context, indices []int) ([]*tensor.Tensor, error) {
	if err := checkIndices(indices, d.n); err != nil {
		return nil, err
	}
	var parts [][]*tensor.Tensor
	contextOf := sampleContexts(ctx)
	for k, index := range indices {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		sample, err := d.sample(contextOf(k), index)
		if err != nil {
			return nil, fmt.Errorf("sample %d: %w", index, err)
		}
		if k == 0 {
			parts = make([][]*tensor.Tensor, len(sample))
		}
		if len(sample) != len(parts) {
			return nil, fmt.Errorf("sample %d has %d tensors, but sample %d has %d", index, len(sample), indices[0], len(parts))
		}
		if len(sample) < len(d.padding) {
			return nil, fmt.Errorf("sample %d has %d tensors for %d padding values", index, len(sample), len(d.padding))
		}
		for i, t := range sample {
			if t == nil {
				return nil, fmt.Errorf("tensor %d of sample %d is nil", i, index)
			}
			parts[i] = append(parts[i], t)
			fits := slices.Equal(t.Shape(), parts[i][0].Shape()) || i < len(d.padding) && sameSteps(t, parts[i][0])
			if !fits {
				return nil, fmt.Errorf("tensor %d has shape %v in sample %d, but %v in sample %d", i, t.Shape(), index, parts[i][0].Shape(), indices[0])
			}
		}
	}
	return d.join(parts)
}

// join makes a batch of the samples' first tensors, their second ones, and so on.
func (d onDemand) join(parts [][]*tensor.Tensor) (batch []*tensor.Tensor, err error) {
	batch = make([]*tensor.Tensor, len(parts))
	for i, part := range parts {
		if i < len(d.padding) {
			var lengths *tensor.Tensor
			batch[i], lengths, err = pad(part, d.padding[i])
			batch = append(batch, lengths)
		} else {
			err = tensor.Try(func() { batch[i] = tensor.Stack(0, part...) })
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %d: %w", i, err)
		}
	}
	return batch, nil
}

// All returns every sample of d as one batch, for example to evaluate on.
func All(ctx context.Context, d Dataset) ([]*tensor.Tensor, error) {
	return d.Get(ctx, ascending(d.Len()))
}

func ascending(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Subset returns the dataset whose sample i is d's sample indices[i].
func Subset(d Dataset, indices []int) (Dataset, error) {
	if err := checkIndices(indices, d.Len()); err != nil {
		return nil, fmt.Errorf("data.Subset: %w", err)
	}
	return subset{d, slices.Clone(indices)}, nil
}

type subset struct {
	whole   Dataset
	indices []int
}

func (d subset) Len() int { return len(d.indices) }

func (d subset) Get(ctx context.Context, indices []int) ([]*tensor.Tensor, error) {
	if err := checkIndices(indices, d.Len()); err != nil {
		return nil, err
	}
	return d.whole.Get(ctx, pick(d.indices, indices))
}

// Split divides d at random: first gets the given fraction of the samples, rounded, and rest the
// others. A seed gives the same split on every machine. It is an error for either to be empty.
func Split(d Dataset, fraction float64, seed uint64) (first, rest Dataset, err error) {
	a, b, err := splitIndices(d.Len(), fraction, seed)
	if err != nil {
		return nil, nil, fmt.Errorf("data.Split: %w", err)
	}
	return subset{d, a}, subset{d, b}, nil
}

// splitIndices returns both parts in ascending order.
func splitIndices(n int, fraction float64, seed uint64) (first, rest []int, err error) {
	cut := math.Round(fraction * float64(n))
	if !(cut > 0 && cut < float64(n)) {
		return nil, nil, fmt.Errorf("a fraction of %v of %d samples leaves one part empty", fraction, n)
	}
	const splitStream = math.MaxUint64 // No epoch has this number.
	order := permutation(n, seed, splitStream)
	first, rest = order[:int(cut):int(cut)], order[int(cut):]
	slices.Sort(first)
	slices.Sort(rest)
	return first, rest, nil
}

// permutation depends on its arguments alone, so a saved position needs no generator state.
func permutation(n int, seed, stream uint64) []int {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], stream)
	return rand.New(rand.NewChaCha8(key)).Perm(n)
}

func checkIndices(indices []int, n int) error {
	for _, i := range indices {
		if i < 0 || i >= n {
			return fmt.Errorf("index %d is outside the %d samples", i, n)
		}
	}
	return nil
}

// pick returns values[i] for each index, and nil if values is nil.
func pick[E any](values []E, indices []int) []E {
	if values == nil {
		return nil
	}
	picked := make([]E, len(indices))
	for k, i := range indices {
		picked[k] = values[i]
	}
	return picked
}
