package data

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

type loaded struct {
	batch Batch
	err   error
	crash error // a worker's panic, with its stack
}

// prefetch runs load for 0 to count-1 on the workers. Calls of next return the results in order;
// stop cancels the workers and waits for them.
func prefetch(ctx context.Context, workers, count int, load func(context.Context, int) (Batch, error)) (next func() (Batch, error), stop func()) {
	workerCtx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup

	// Batch k passes through lane k mod workers, which keeps the order with no sorting.
	lanes := make([]chan loaded, min(workers, count))
	for w := range lanes {
		lanes[w] = make(chan loaded, 1)
		running.Go(func() {
			defer close(lanes[w])
			for k := w; k < count && workerCtx.Err() == nil; k += len(lanes) {
				select {
				case lanes[w] <- guarded(workerCtx, k, load):
				case <-workerCtx.Done():
				}
			}
		})
	}

	k := -1
	next = func() (Batch, error) {
		if err := ctx.Err(); err != nil {
			return Batch{}, err
		}
		if k++; len(lanes) == 0 {
			return load(ctx, k)
		}
		select {
		case result, open := <-lanes[k%len(lanes)]:
			switch {
			case result.crash != nil:
				panic(result.crash)
			case ctx.Err() != nil: // The workers may have dropped a batch.
				return Batch{}, ctx.Err()
			case !open:
				return Batch{}, errors.New("data.Loader: the dataset ended its goroutine")
			}
			return result.batch, result.err
		case <-ctx.Done():
			return Batch{}, ctx.Err()
		}
	}
	return next, func() {
		cancel()
		running.Wait()
	}
}

func guarded(ctx context.Context, k int, load func(context.Context, int) (Batch, error)) (result loaded) {
	defer func() {
		if r := recover(); r != nil {
			cause, ok := r.(error)
			if !ok {
				cause = fmt.Errorf("%v", r)
			}
			result.crash = fmt.Errorf("data.Loader: the dataset panicked: %w\n\n%s", cause, debug.Stack())
		}
	}()
	result.batch, result.err = load(ctx, k)
	return result
}
