package data

import (
	"context"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/tensor"
)

// Generator returns the random numbers for what a Loader is asking for with ctx: one sample in the
// function of FromFunc or FromRagged, and the batch in a Get of your own. Outside a Loader it returns
// nil, which is the shared stream.
//
// A sample's numbers depend on the loader's seed, the epoch and the sample's place in it, and on nothing
// else. So augmentation repeats exactly with any workers, batch size and ranks, and after resuming.
func Generator(ctx context.Context) *tensor.Generator {
	if d, ok := ctx.Value(drawsKey{}).(*draws); ok {
		return d.generator
	}
	return nil
}

type drawsKey struct{}

// draws is what a context carries for Generator.
type draws struct {
	generator *tensor.Generator

	// For a batch, from which those of its samples are derived.
	isBatch bool
	epoch   random.Key
	first   int           // the place of its first sample in the epoch
	rounds  atomic.Uint64 // how often its samples were asked for, since two views of one must differ
}

// withBatchDraws returns the context for the samples from a position on.
func withBatchDraws(ctx context.Context, at position) context.Context {
	epoch := random.Key(at.seed).Child(uint64(at.epoch))
	own := tensor.NewGenerator(epoch.Word(uint64(at.offset)))
	return context.WithValue(ctx, drawsKey{}, &draws{generator: own, isBatch: true, epoch: epoch, first: at.offset})
}

// sampleContexts returns a function that gives the context of a batch's kth sample.
func sampleContexts(ctx context.Context) func(k int) context.Context {
	batch, ok := ctx.Value(drawsKey{}).(*draws)
	if !ok || !batch.isBatch { // a dataset inside a sample shares that sample's generator
		return func(int) context.Context { return ctx }
	}
	round := batch.epoch.Child(batch.rounds.Add(1))
	return func(k int) context.Context {
		return context.WithValue(ctx, drawsKey{}, &draws{generator: tensor.NewGenerator(round.Word(uint64(batch.first + k)))})
	}
}
