package data

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/tensor"
)

// Loader hands out a dataset in batches, epoch after epoch, and remembers where it is.
// One goroutine at a time may range over it; State and Epoch may be called from any.
type Loader struct {
	dataset   Dataset
	samples   int // in an epoch
	batchSize int
	digest    random.Key // of the order
	loaderOptions

	mu       sync.Mutex
	position position
	ranging  bool
}

// position counts in samples of the whole dataset, so it means the same to any number of ranks.
type position struct {
	seed          uint64
	epoch, offset int
}

type loaderOptions struct {
	shuffle, dropLast bool
	firstSeed         uint64
	workers           int
	rank, ranks       int
	*sampling         // behind a pointer, so that a Loader stays comparable
}

// sampling is what Weighted and SimilarLengths set.
type sampling struct {
	weights []float64
	draws   int
	lengths []int
}

// LoaderOption configures NewLoader.
type LoaderOption func(*loaderOptions)

// Shuffle gives each epoch its own order, which depends on the seed and the epoch's number alone.
func Shuffle(seed uint64) LoaderOption {
	return func(o *loaderOptions) { o.shuffle, o.firstSeed = true, seed }
}

// DropLast leaves out the last batch of an epoch if it is smaller than the others.
func DropLast() LoaderOption { return func(o *loaderOptions) { o.dropLast = true } }

// Workers sets how many goroutines prepare batches, each at most two ahead. The default is one;
// with none, the goroutine that ranges prepares them. The order of batches never depends on it.
func Workers(n int) LoaderOption { return func(o *loaderOptions) { o.workers = n } }

// Shard makes the loader yield one rank's slice of every batch, out of size ranks. The batch size
// remains that of the whole batch, so training does not depend on the number of ranks. Slices
// differ by one sample at most and may be empty; every rank sees the same number of batches.
// All ranks need the same dataset and the same seed.
func Shard(rank, size int) LoaderOption {
	return func(o *loaderOptions) { o.rank, o.ranks = rank, size }
}

// Batch is what a Loader yields.
type Batch struct {
	Tensors []*tensor.Tensor // as the dataset returned them
	Indices []int            // the samples that they hold
	Total   int              // samples in the whole batch, over all ranks
}

// NewLoader returns a loader at the start of epoch 0. Without Shuffle it keeps the dataset's order.
func NewLoader(d Dataset, batchSize int, opts ...LoaderOption) (*Loader, error) {
	o := loaderOptions{sampling: new(sampling), workers: 1, ranks: 1}
	for _, opt := range opts {
		opt(&o)
	}
	if d == nil || d.Len() <= 0 {
		return nil, errors.New("data.NewLoader: the dataset is empty")
	}
	samples, err := o.epochSize(d.Len())
	switch {
	case err != nil:
		return nil, fmt.Errorf("data.NewLoader: %w", err)
	case batchSize <= 0:
		return nil, fmt.Errorf("data.NewLoader: batch size %d is not positive", batchSize)
	case o.dropLast && batchSize > samples:
		return nil, fmt.Errorf("data.NewLoader: DropLast leaves no batch of %d from %d samples", batchSize, samples)
	case o.workers < 0:
		return nil, fmt.Errorf("data.NewLoader: %d workers", o.workers)
	case o.rank < 0 || o.rank >= o.ranks:
		return nil, fmt.Errorf("data.NewLoader: there is no rank %d among %d", o.rank, o.ranks)
	}
	l := &Loader{
		dataset: d, samples: samples, batchSize: min(batchSize, samples),
		loaderOptions: o, position: position{seed: o.firstSeed},
	}
	l.digest = l.orderDigest()
	return l, nil
}

// Len returns the number of batches in a whole epoch.
func (l *Loader) Len() int { return l.batchesFrom(0) }

// Remaining returns the number of batches that the current epoch has yet to yield.
func (l *Loader) Remaining() int { return l.batchesFrom(l.current().offset) }

// Epoch returns the number of epochs that have ended.
func (l *Loader) Epoch() int { return l.current().epoch }

func (l *Loader) batchesFrom(offset int) int {
	if l.dropLast {
		return (l.samples - offset) / l.batchSize
	}
	return (l.samples - offset + l.batchSize - 1) / l.batchSize
}

func (l *Loader) current() position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.position
}

// Batches yields the rest of the current epoch. A batch counts as used once it is yielded, so a
// State taken in the loop's body, or after a break, goes on with the next one. The epoch ends when
// the loop runs out: a run that was saved on the last batch resumes with an empty loop, and still
// does whatever follows each epoch.
//
// If the dataset fails or ctx ends, the loop gets the error and stops, and the position stays at
// the batch that it did not get. However the loop ends, the workers have exited by then.
func (l *Loader) Batches(ctx context.Context) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		at, err := l.begin()
		if err != nil {
			yield(Batch{}, err)
			return
		}
		defer l.finish()

		whole, count := l.plan(at), l.batchesFrom(at.offset)
		start := at
		next, stop := prefetch(ctx, l.workers, count, func(ctx context.Context, k int) (Batch, error) {
			return l.load(ctx, position{start.seed, start.epoch, start.offset + k*l.batchSize}, whole(k))
		})
		defer stop()
		for range count {
			batch, err := next()
			if err != nil {
				yield(Batch{}, err)
				return
			}
			at.offset += batch.Total
			l.moveTo(at)
			if !yield(batch, nil) {
				return
			}
		}
		l.moveTo(position{seed: at.seed, epoch: at.epoch + 1})
	}
}

func (l *Loader) begin() (position, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ranging {
		return position{}, errors.New("data.Loader: another loop is ranging over it")
	}
	l.ranging = true
	return l.position, nil
}

func (l *Loader) finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ranging = false
}

func (l *Loader) moveTo(p position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.position = p
}

// plan returns a function that gives the samples of the kth batch from a position, over all ranks.
func (l *Loader) plan(from position) func(k int) []int {
	order := l.order(from)
	return func(k int) []int {
		start := from.offset + k*l.batchSize
		indices := make([]int, min(l.batchSize, l.samples-start))
		for i := range indices {
			if indices[i] = start + i; order != nil {
				indices[i] = order[start+i]
			}
		}
		return indices
	}
}

// load fetches this rank's slice of the batch at a position.
func (l *Loader) load(ctx context.Context, at position, whole []int) (batch Batch, err error) {
	each, extra := len(whole)/l.ranks, len(whole)%l.ranks
	edge := func(rank int) int { return rank*each + min(rank, extra) }
	batch = Batch{Indices: whole[edge(l.rank):edge(l.rank+1)], Total: len(whole)}

	// An empty slice takes its shapes and dtypes from another rank's sample.
	wanted := batch.Indices
	if len(wanted) == 0 {
		wanted = whole[:1]
	}
	at.offset += edge(l.rank)
	misuse := tensor.Try(func() {
		batch.Tensors, err = l.dataset.Get(withBatchDraws(ctx, at), slices.Clone(wanted))
		if err == nil && len(batch.Indices) == 0 {
			batch.Tensors = slices.Clone(batch.Tensors)
			for i, t := range batch.Tensors {
				batch.Tensors[i] = t.Narrow(0, 0, 0)
			}
		}
	})
	if err = errors.Join(err, misuse); err != nil {
		return Batch{}, fmt.Errorf("data.Loader: %w", err)
	}
	return batch, nil
}
