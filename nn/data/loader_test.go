package data_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// numbered has samples that hold their own index.
func numbered(t *testing.T, n int) data.Dataset {
	t.Helper()
	d, err := data.FromTensors(tensor.FromSlice(count(n)), tensor.Zeros(n, 3))
	require.NoError(t, err)
	return d
}

func newLoader(t *testing.T, d data.Dataset, size int, opts ...data.LoaderOption) *data.Loader {
	t.Helper()
	l, err := data.NewLoader(d, size, opts...)
	require.NoError(t, err)
	return l
}

// take returns the next n batches, across epochs.
func take(t *testing.T, l *data.Loader, n int) (batches [][]int) {
	t.Helper()
	for len(batches) < n {
		for b, err := range l.Batches(t.Context()) {
			require.NoError(t, err)
			require.Equal(t, b.Indices, append([]int{}, tensor.Values[int](b.Tensors[0])...))
			require.Equal(t, []int{len(b.Indices), 3}, b.Tensors[1].Shape())
			if batches = append(batches, b.Indices); len(batches) == n {
				break
			}
		}
	}
	return batches
}

func TestBatchesInOrder(t *testing.T) {
	d := numbered(t, 5)
	l := newLoader(t, d, 2)
	assert.Equal(t, 3, l.Len())
	assert.Equal(t, [][]int{{0, 1}, {2, 3}, {4}, {0, 1}}, take(t, l, 4))
	assert.Equal(t, 1, l.Epoch())
	assert.Equal(t, 2, l.Remaining())

	l = newLoader(t, d, 2, data.DropLast())
	assert.Equal(t, 2, l.Len())
	assert.Equal(t, [][]int{{0, 1}, {2, 3}, {0, 1}}, take(t, l, 3))
}

func TestShuffleDependsOnSeedAndEpochAlone(t *testing.T) {
	d := numbered(t, 50)
	want := take(t, newLoader(t, d, 7, data.Shuffle(1)), 16)
	first, second := slices.Concat(want[:8]...), slices.Concat(want[8:]...)
	assert.ElementsMatch(t, count(50), first)
	assert.ElementsMatch(t, count(50), second)
	assert.NotEqual(t, first, second)
	assert.NotEqual(t, want[8:], take(t, newLoader(t, d, 7, data.Shuffle(2)), 8))
	for _, workers := range []int{0, 3, 100} {
		assert.Equal(t, want, take(t, newLoader(t, d, 7, data.Shuffle(1), data.Workers(workers)), 16))
	}
	// Saved positions rely on the order staying the same from release to release.
	assert.Equal(t, []int{2, 11, 27, 20, 0, 24, 44}, want[0])
}

func TestResumesAtEveryBatch(t *testing.T) {
	const steps, seed = 9, 1<<64 - 1
	d := numbered(t, 10)
	want := take(t, newLoader(t, d, 4, data.Shuffle(seed)), steps)
	for stop := range steps {
		saved := newLoader(t, d, 4, data.Shuffle(seed), data.Workers(2))
		take(t, saved, stop)
		resumed := newLoader(t, d, 4, data.Shuffle(0))
		require.NoError(t, resumed.LoadState(saved.State()))
		assert.Equal(t, want[stop:], take(t, resumed, steps-stop), "stopped after %d", stop)
	}
}

func TestResumingAfterTheLastBatchStillEndsTheEpoch(t *testing.T) {
	saved, resumed := newLoader(t, numbered(t, 4), 2), newLoader(t, numbered(t, 4), 2)
	take(t, saved, 2)
	require.NoError(t, resumed.LoadState(saved.State()))
	assert.Equal(t, 0, resumed.Epoch())
	for range resumed.Batches(t.Context()) {
		t.Error("the epoch had no batch left")
	}
	assert.Equal(t, 1, resumed.Epoch())
}

func TestShardsTileEveryBatchAndResumeOnOtherRanks(t *testing.T) {
	d := numbered(t, 12) // The last batch of 5 has 2 samples.
	want := take(t, newLoader(t, d, 5, data.Shuffle(3)), 7)
	saved := newLoader(t, d, 5, data.Shuffle(3), data.Shard(1, 2))
	take(t, saved, 1)
	for _, ranks := range []int{1, 3, 4, 7} {
		joined := make([][]int, 6)
		for rank := range ranks {
			l := newLoader(t, d, 5, data.Shuffle(3), data.Shard(rank, ranks))
			require.NoError(t, l.LoadState(saved.State()))
			assert.Equal(t, 3, l.Len())
			for k, part := range take(t, l, 6) {
				assert.Less(t, len(part), len(want[k+1])/ranks+2)
				joined[k] = append(joined[k], part...)
			}
		}
		assert.Equal(t, want[1:], joined, "%d ranks", ranks)
	}
}

func TestLoadStateChecksEverythingFirst(t *testing.T) {
	l := newLoader(t, numbered(t, 10), 4, data.Shuffle(1))
	start := l.State()
	take(t, l, 4)
	for _, c := range []struct {
		name  string
		value *tensor.Tensor
		want  string
	}{
		{"seed", nil, `"seed" is missing`},
		{"extra", tensor.Scalar(1), `"extra" is unexpected`},
		{"offset", tensor.Scalar(1.0), "not an int64 scalar"},
		{"offset", tensor.Scalar(11), "no sample 11"},
		{"epoch", tensor.Scalar(-1), "epoch -1"},
		{"samples", tensor.Scalar(9), "9 samples"},
		{"shuffle", tensor.Scalar(0), "shuffles"},
	} {
		state := maps.Clone(start)
		state[c.name] = c.value
		assert.ErrorContains(t, l.LoadState(state), c.want)
		assert.Equal(t, []int{1, 2}, []int{l.Epoch(), l.Remaining()})
	}
	for range l.Batches(t.Context()) {
		assert.ErrorContains(t, l.LoadState(start), "ranging")
		for _, err := range l.Batches(t.Context()) {
			assert.ErrorContains(t, err, "another loop")
		}
	}
}

// hooked calls before on each index, and counts the calls that have not returned.
type hooked struct {
	before        func(ctx context.Context, index int) error
	calls, active atomic.Int32
}

func (*hooked) Len() int { return 100 }

func (d *hooked) Get(ctx context.Context, indices []int) ([]*tensor.Tensor, error) {
	d.calls.Add(1)
	d.active.Add(1)
	defer d.active.Add(-1)
	return nil, d.before(ctx, indices[0])
}

// synctest.Test also fails if a goroutine that began in it is left behind.
func TestPrefetchesABoundedWayAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &hooked{before: func(context.Context, int) error { return nil }}
		for range newLoader(t, d, 1, data.Workers(3)).Batches(t.Context()) {
			synctest.Wait()
			assert.EqualValues(t, 1+3*2, d.calls.Load())
			break
		}
	})
}

func TestStopsWithItsContext(t *testing.T) {
	for _, workers := range []int{0, 1, 4} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			d := &hooked{before: func(ctx context.Context, index int) error {
				if index >= 2 {
					<-ctx.Done()
				}
				return ctx.Err()
			}}
			go func() {
				synctest.Wait()
				cancel()
			}()
			l := newLoader(t, d, 1, data.Workers(workers))
			var errs []error
			for _, err := range l.Batches(ctx) {
				errs = append(errs, err)
			}
			require.Len(t, errs, 3)
			assert.NoError(t, errs[1])
			assert.ErrorIs(t, errs[2], context.Canceled)
			assert.Equal(t, 98, l.Remaining())
			assert.Zero(t, d.active.Load())
		})
	}
}

func TestFailuresReachTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := func(fail func() error) (last error) {
			l := newLoader(t, &hooked{before: func(_ context.Context, index int) error {
				if index == 3 {
					return fail()
				}
				return nil
			}}, 1, data.Workers(2))
			defer func() { assert.Equal(t, 97, l.Remaining()) }()
			for _, last = range l.Batches(t.Context()) {
				continue
			}
			return last
		}
		broken := errors.New("broken file")
		assert.ErrorIs(t, run(func() error { return broken }), broken)
		var misuse *tensor.Error
		assert.ErrorAs(t, run(func() error { return fmt.Errorf("%v", tensor.Zeros(2).Add(tensor.Zeros(3))) }), &misuse)
		defer func() { assert.ErrorIs(t, recover().(error), broken) }()
		_ = run(func() error { panic(broken) })
	})
}

func TestNewLoaderRefuses(t *testing.T) {
	d := numbered(t, 3)
	refuses := func(want string, d data.Dataset, size int, opts ...data.LoaderOption) {
		_, err := data.NewLoader(d, size, opts...)
		assert.ErrorContains(t, err, want)
	}
	refuses("empty", numbered(t, 0), 1)
	refuses("batch size 0", d, 0)
	refuses("leaves no batch", d, 4, data.DropLast())
	refuses("-1 workers", d, 1, data.Workers(-1))
	refuses("no rank 2 among 2", d, 1, data.Shard(2, 2))
}
