package data_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

func members(t *testing.T, d data.Dataset) []int {
	t.Helper()
	batch, err := data.All(t.Context(), d)
	require.NoError(t, err)
	return tensor.Values[int](batch[0])
}

func TestSplit(t *testing.T) {
	d := numbered(t, 21)
	split := func(seed uint64) (a, b []int) {
		first, rest, err := data.Split(d, 0.8, seed)
		require.NoError(t, err)
		return members(t, first), members(t, rest)
	}
	first, rest := split(1)
	assert.Len(t, first, 17)
	assert.ElementsMatch(t, count(21), slices.Concat(first, rest))
	_, same := split(1)
	_, other := split(2)
	assert.Equal(t, rest, same)
	assert.NotEqual(t, rest, other)

	for _, fraction := range []float64{0, 0.01, 1, 80, -1, math.NaN()} {
		_, _, err := data.Split(d, fraction, 1)
		assert.ErrorContains(t, err, "leaves one part empty", fraction)
	}
}

func TestSubset(t *testing.T) {
	d, err := data.Subset(numbered(t, 5), []int{4, 1, 4})
	require.NoError(t, err)
	assert.Equal(t, []int{4, 1, 4}, members(t, d))
	_, err = d.Get(t.Context(), []int{3})
	assert.ErrorContains(t, err, "index 3 is outside the 3 samples")
	_, err = data.Subset(d, []int{-1})
	assert.ErrorContains(t, err, "index -1")
}

func TestFromTensorsRefuses(t *testing.T) {
	_, err := data.FromTensors(tensor.Zeros(3, 2), tensor.Zeros(4))
	assert.ErrorContains(t, err, "shapes [3 2] and [4]")
	_, err = data.FromTensors(tensor.Zeros(3), tensor.Scalar(1))
	assert.ErrorContains(t, err, "tensor 1")
}

func TestFromFunc(t *testing.T) {
	d := data.FromFunc(4, func(_ context.Context, i int) ([]*tensor.Tensor, error) {
		return []*tensor.Tensor{tensor.Scalar(10 * i), tensor.Zeros(2 + i/3)}, nil
	})
	batch, err := d.Get(t.Context(), []int{2, 0, 1})
	require.NoError(t, err)
	assert.Equal(t, []int{20, 0, 10}, tensor.Values[int](batch[0]))
	assert.Equal(t, []int{3, 2}, batch[1].Shape())
	_, err = d.Get(t.Context(), []int{0, 3})
	assert.ErrorContains(t, err, "tensor 1 has shape [3] in sample 3, but [2] in sample 0")
}
