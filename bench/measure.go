package main

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

const (
	turnTime   = 40 * time.Millisecond // short, so that a change in the machine's load reaches every side
	warmupTime = 8 * time.Millisecond  // wakes a side's threads and refills its caches before each turn
	minTurns   = 5
	tolerance  = 1e-4 // between two libraries' results, relative to their norm
)

// A timer times some calls of one side of a row, after some that warm it up.
type timer func(warmup, calls int) (time.Duration, error)

func local(f func()) timer {
	return func(warmup, calls int) (time.Duration, error) { return protocol.Time(f, warmup, calls), nil }
}

// ownTimer times Adjoint's side of a row.
func ownTimer(r row) timer {
	run, _ := prepare(r)
	return local(func() { run() })
}

// A timing is how one side of a row fared.
type timing struct {
	seconds float64 // per call
	ratio   float64 // to the first side
}

// race checks that the peers compute what Adjoint does, and returns the timing of Adjoint and then
// of each peer. Under -alone, the peers' are NaN.
func (s *suite) race(r row, peers ...string) ([]timing, error) {
	runtime.GC()
	run, inputs := prepare(r)
	timers := []timer{local(func() { run() })}
	if !s.alone && len(peers) > 0 {
		workers, err := s.brief(peers, r, run, inputs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		for _, w := range workers {
			timers = append(timers, w.time)
		}
	}
	timings, err := s.interleave(timers...)
	for len(timings) <= len(peers) {
		timings = append(timings, timing{math.NaN(), math.NaN()})
	}
	return timings, err
}

// brief gives the peers a row's job and compares their first results with Adjoint's.
func (s *suite) brief(peers []string, r row, run call, inputs map[string]*tensor.Tensor) ([]*worker, error) {
	request := protocol.Request{
		Job: &r.job, Rate: protocol.Rate, Calls: 1,
		Inputs: filepath.Join(s.dir, "inputs.safetensors"), Results: filepath.Join(s.dir, "results.safetensors"),
	}
	if r.job.Sizes != nil || r.job.Compiled {
		request.Calls = protocol.CheckedCalls
	}
	if err := tensorio.Write(request.Inputs, inputs); err != nil {
		return nil, err
	}
	ours := map[string]*tensor.Tensor{}
	for i := range request.Calls {
		results := run()
		for j, result := range results {
			ours[protocol.ResultName(i, j)] = result
		}
	}
	var workers []*worker
	for _, peer := range peers {
		w, err := s.worker(peer)
		if err != nil {
			return nil, err
		}
		if _, err := w.ask(request); err != nil {
			return nil, err
		}
		theirs, err := tensorio.Read(request.Results)
		if err != nil {
			return nil, err
		}
		if err := allAgree(ours, theirs); err != nil && r.job.Function != "randn" { // each library has its own draws
			return nil, fmt.Errorf("comparing Adjoint with %s: %w", peer, err)
		}
		workers = append(workers, w)
	}
	return workers, nil
}

func allAgree(ours, theirs map[string]*tensor.Tensor) error {
	names, theirNames := slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs))
	if !slices.Equal(names, theirNames) {
		return fmt.Errorf("the results are named %v and %v", names, theirNames)
	}
	for _, name := range names {
		if err := agree(ours[name], theirs[name]); err != nil {
			return fmt.Errorf("call and result %s: %w", name, err)
		}
	}
	return nil
}

func agree(ours, theirs *tensor.Tensor) error {
	if !slices.Equal(ours.Shape(), theirs.Shape()) || ours.DType() != theirs.DType() {
		return fmt.Errorf("the results are %v %v and %v %v", ours.DType(), ours.Shape(), theirs.DType(), theirs.Shape())
	}
	if distance := ours.Sub(theirs).Norm().Item() / theirs.Norm().Item(); !(distance <= tolerance) {
		return fmt.Errorf("the results differ by %.2g of their norm", distance)
	}
	return nil
}

// interleave gives the sides turns, and returns medians over the rounds. A turn counts as its mean
// time per call, which charges a side for its garbage collection. Ratios are taken within a round: a
// shared machine flips between speeds, and two sides' medians may each fall on another.
func (s *suite) interleave(sides ...timer) ([]timing, error) {
	samples := make([][]float64, len(sides))
	latest := make([]float64, len(sides))
	for i := range latest {
		latest[i] = math.Inf(1)
	}
	const settlingTurns = 2 // find the number of calls that fill a turn, and are not counted
	var deadline time.Time
	for turn := -settlingTurns; turn < minTurns || time.Now().Before(deadline); turn++ {
		if turn == 0 {
			deadline = time.Now().Add(s.rowTime)
		}
		for i, side := range sides {
			if err := s.ctx.Err(); err != nil {
				return nil, err
			}
			calls, warmup := max(1, int(turnTime.Seconds()/latest[i])), 0
			if latest[i] < 2*turnTime.Seconds() {
				warmup = max(1, int(warmupTime.Seconds()/latest[i]))
			}
			elapsed, err := side(warmup, calls)
			if err != nil {
				return nil, err
			}
			latest[i] = max(elapsed, time.Microsecond).Seconds() / float64(calls)
			if turn >= 0 {
				samples[i] = append(samples[i], latest[i])
			}
		}
	}
	timings, ratios := make([]timing, len(sides)), make([]float64, len(samples[0]))
	for i := range sides {
		for round, seconds := range samples[i] {
			ratios[round] = seconds / samples[0][round]
		}
		timings[i] = timing{median(samples[i]), median(ratios)}
	}
	return timings, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
