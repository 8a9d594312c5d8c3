package data

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// FromRagged is FromFunc for samples that differ in length, such as sentences. It takes a padding
// value for each of a sample's first tensors, and those may have any size in dim 0. A batch has them
// as Pad returns them, then the sample's other tensors, stacked, and last the lengths of each padded one.
//
// So with the padding 0, -100, the samples (words, tags, topic) give batches of
// (words, tags, topic, lengths of words, lengths of tags).
func FromRagged(n int, sample func(ctx context.Context, index int) ([]*tensor.Tensor, error), padding float64, more ...float64) Dataset {
	return onDemand{n, sample, append([]float64{padding}, more...)}
}

// Pad stacks sequences [length, ...] into [batch, longest, ...], with a value after the end of each.
// It also returns their lengths, as Int64 [batch].
func Pad(sequences []*tensor.Tensor, value float64) (padded, lengths *tensor.Tensor, err error) {
	if padded, lengths, err = pad(sequences, value); err != nil {
		return nil, nil, fmt.Errorf("data.Pad: %w", err)
	}
	return padded, lengths, nil
}

func pad(sequences []*tensor.Tensor, value float64) (padded, lengths *tensor.Tensor, err error) {
	if len(sequences) == 0 {
		return nil, nil, errors.New("there are no sequences")
	}
	counts := make([]int, len(sequences))
	for i, s := range sequences {
		switch {
		case s == nil || s.Rank() == 0:
			return nil, nil, fmt.Errorf("sequence %d is nil or has no dim of steps", i)
		case !sameSteps(s, sequences[0]):
			return nil, nil, fmt.Errorf("sequence %d has shape %v and the first %v, but only dim 0 may differ", i, s.Shape(), sequences[0].Shape())
		case !s.DType().IsFloat() && !holdsExactly(s.DType(), value):
			return nil, nil, fmt.Errorf("the padding %v does not fit %s", value, s.DType())
		}
		counts[i] = s.Dim(0)
	}
	err = tensor.Try(func() {
		spec, shape, longest := sequences[0].Spec(), sequences[0].Shape(), slices.Max(counts)
		shape[0] = longest
		filler, parts := spec.Full(value).Expand(shape...), make([]*tensor.Tensor, 0, 2*len(sequences))
		for i, s := range sequences {
			parts = append(parts, s, filler.Narrow(0, 0, longest-counts[i]))
		}
		padded = tensor.Concat(0, parts...).Reshape(slices.Insert(shape, 0, len(sequences))...)
		spec.DType = tensor.Int64
		lengths = tensor.FromSlice(counts).To(spec)
	})
	return padded, lengths, err
}

// sameSteps reports whether two sequences agree in all but their length.
func sameSteps(a, b *tensor.Tensor) bool {
	return a.Rank() > 0 && b.Rank() > 0 && slices.Equal(a.Shape()[1:], b.Shape()[1:])
}

func holdsExactly(dtype tensor.DType, v float64) bool {
	if dtype == tensor.Bool {
		return v == 0 || v == 1
	}
	return v == math.Trunc(v) && raw.Holds(dtype, v)
}
