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

// noise is a dataset whose samples are what they draw.
func noise(n int) data.Dataset {
	return data.FromFunc(n, func(ctx context.Context, _ int) ([]*tensor.Tensor, error) {
		return []*tensor.Tensor{tensor.Spec{DType: tensor.Float64, Generator: data.Generator(ctx)}.Rand()}, nil
	})
}

func loaderOf(t *testing.T, d data.Dataset, batchSize int, opts ...data.LoaderOption) *data.Loader {
	t.Helper()
	l, err := data.NewLoader(d, batchSize, opts...)
	require.NoError(t, err)
	return l
}

// drawn returns the indices of up to so many batches, and the elements of their first tensors.
func drawn(t *testing.T, l *data.Loader, limit int) (indices [][]int, elements []float64) {
	t.Helper()
	for batch, err := range l.Batches(t.Context()) {
		require.NoError(t, err)
		indices, elements = append(indices, batch.Indices), append(elements, tensor.Values[float64](batch.Tensors[0])...)
		if len(indices) == limit {
			break
		}
	}
	return indices, elements
}

func distinct(values []float64) int { return len(slices.Compact(slices.Sorted(slices.Values(values)))) }

func TestSamplesDrawTheSameHoweverTheyAreLoaded(t *testing.T) {
	d, _, err := data.Split(noise(40), 0.6, 1)
	require.NoError(t, err)
	for _, order := range []data.LoaderOption{data.Shuffle(3), data.Weighted(append([]float64{1}, make([]float64, 23)...), 24)} {
		l := loaderOf(t, d, 6, order, data.Workers(0))
		_, first := drawn(t, l, -1)
		_, second := drawn(t, l, -1)
		assert.Equal(t, 48, distinct(slices.Concat(first, second)))

		l = loaderOf(t, d, 5, order, data.Workers(3))
		_, again := drawn(t, l, -1)
		assert.Equal(t, first, again)
		_, begun := drawn(t, l, 2)
		resumed := loaderOf(t, d, 4, order, data.Workers(2))
		require.NoError(t, resumed.LoadState(l.State()))
		_, rest := drawn(t, resumed, -1)
		assert.Equal(t, second, append(begun, rest...))

		_, half := drawn(t, loaderOf(t, d, 24, order, data.Shard(1, 2)), -1)
		assert.Equal(t, first[12:], half)
	}
	assert.Nil(t, data.Generator(t.Context()))
}

// twoViews asks for each sample twice, and draws for the whole batch too.
type twoViews struct{ data.Dataset }

func (d twoViews) Get(ctx context.Context, indices []int) ([]*tensor.Tensor, error) {
	views := []*tensor.Tensor{tensor.Spec{DType: tensor.Float64, Generator: data.Generator(ctx)}.Rand(len(indices))}
	for range 2 {
		view, err := d.Dataset.Get(ctx, indices)
		if err != nil {
			return nil, err
		}
		views = append(views, view...)
	}
	return []*tensor.Tensor{tensor.Stack(1, views...)}, nil
}

func TestViewsOfOneSampleDiffer(t *testing.T) {
	_, first := drawn(t, loaderOf(t, twoViews{noise(10)}, 3, data.Workers(3)), -1)
	_, again := drawn(t, loaderOf(t, twoViews{noise(10)}, 3), -1)
	assert.Equal(t, first, again)
	assert.Equal(t, 30, distinct(first))
}

func TestRaggedBatches(t *testing.T) {
	sample := func(_ context.Context, i int) ([]*tensor.Tensor, error) {
		return []*tensor.Tensor{tensor.Full(float64(i), i, 2), tensor.FromSlice([]int{7, 8, 9}[i:]), tensor.Scalar(i)}, nil
	}
	d := data.FromRagged(4, sample, 0, -100)
	batch, err := d.Get(t.Context(), []int{2, 0, 1})
	require.NoError(t, err)
	want := [][]float64{{2, 2, 2, 2, 0, 0, 0, 0, 1, 1, 0, 0}, {9, -100, -100, 7, 8, 9, 8, 9, -100}, {2, 0, 1}, {2, 0, 1}, {1, 3, 2}}
	require.Len(t, batch, len(want))
	for i, shape := range [][]int{{3, 2, 2}, {3, 3}, {3}, {3}, {3}} {
		assert.Equal(t, shape, batch[i].Shape())
		assert.Equal(t, want[i], tensor.Values[float64](batch[i]))
	}
	assert.Equal(t, tensor.Int64, batch[1].DType())
	batch, err = d.Get(t.Context(), []int{0})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 0, 2}, batch[0].Shape())

	for message, padding := range map[string][]float64{
		"tensor 1 has shape [2] in sample 1, but [3] in sample 0": nil,
		"tensor 1: the padding 0.5 does not fit int64":            {0.5},
		"tensor 2: sequence 0 is nil or has no dim of steps":      {0, 0},
		"3 tensors for 4 padding values":                          {0, 0, 0},
	} {
		_, err := data.All(t.Context(), data.FromRagged(4, sample, 0, padding...))
		require.ErrorContains(t, err, message)
	}
	_, _, err = data.Pad([]*tensor.Tensor{tensor.Ones(2, 3), tensor.Ones(3, 2)}, 0)
	require.ErrorContains(t, err, "only dim 0 may differ")
	_, _, err = data.Pad(nil, 0)
	require.ErrorContains(t, err, "no sequences")
}

func TestSimilarLengths(t *testing.T) {
	const n, size = 1003, 8
	lengths := tensor.Values[int](tensor.Spec{Generator: tensor.NewGenerator(1)}.RandInt(1, 200, n))
	d, err := data.FromTensors(tensor.FromSlice(lengths))
	require.NoError(t, err)
	_, sorted := drawn(t, loaderOf(t, d, size, data.SimilarLengths(lengths)), -1)
	assert.True(t, slices.IsSorted(sorted))

	build := func(size int) *data.Loader {
		return loaderOf(t, d, size, data.SimilarLengths(lengths), data.Shuffle(2))
	}
	l := build(size)
	batches, elements := drawn(t, l, -1)
	assert.ElementsMatch(t, sorted, elements)
	var used, padded float64
	rises := 0
	for i, batch := range slices.Collect(slices.Chunk(elements, size)) {
		for _, length := range batch {
			used, padded = used+length, padded+slices.Max(batch)
		}
		if i > 0 && batch[0] > elements[(i-1)*size] {
			rises++
		}
	}
	assert.Less(t, padded/used, 1.05, "random batches would give 1.8")
	assert.InDelta(t, len(batches)/2, rises, 15, "batches come in random order")

	begun, _ := drawn(t, l, 3)
	assert.NotEqual(t, batches[:3], begun)
	resumed := build(size)
	require.NoError(t, resumed.LoadState(l.State()))
	require.ErrorContains(t, build(size+1).LoadState(l.State()), "another batch size")
	want, _ := drawn(t, l, -1)
	got, _ := drawn(t, resumed, -1)
	assert.Equal(t, want, got)
}

func TestDropLastSparesTheLongest(t *testing.T) {
	l, seen := loaderOf(t, noise(5), 2, data.SimilarLengths([]int{1, 2, 3, 4, 5}), data.Shuffle(1), data.DropLast()), map[int]bool{}
	for range 10 {
		batches, _ := drawn(t, l, -1)
		for _, i := range slices.Concat(batches...) {
			seen[i] = true
		}
	}
	assert.Len(t, seen, 5)
}

func TestWeightedSampling(t *testing.T) {
	const draws = 8000
	d, err := data.FromTensors(tensor.Arange(0, 3, 1))
	require.NoError(t, err)
	l := loaderOf(t, d, 3000, data.Weighted([]float64{1, 0, 3}, draws))
	assert.Equal(t, 3, l.Len())
	_, chosen := drawn(t, l, -1)
	require.Len(t, chosen, draws)
	assert.NotContains(t, chosen, 1.0)
	assert.InDelta(t, 0.25, float64(slices.Index(slices.Sorted(slices.Values(chosen)), 2))/draws, 0.025) // five standard errors
	_, next := drawn(t, l, -1)
	assert.NotEqual(t, chosen, next)
	require.ErrorContains(t, loaderOf(t, d, 1, data.Weighted([]float64{1, 1, 3}, draws)).LoadState(l.State()), "other weights")

	for message, option := range map[string]data.LoaderOption{
		"0 weights for 3 samples": data.Weighted(nil, 3),
		"0 lengths for 3 samples": data.SimilarLengths(nil),
		"weight 1 is NaN":         data.Weighted([]float64{1, math.NaN(), 1}, 3),
		"not 0":                   data.Weighted([]float64{1, 1, 1}, 0),
	} {
		_, err := data.NewLoader(d, 1, option)
		assert.ErrorContains(t, err, message)
	}
}
