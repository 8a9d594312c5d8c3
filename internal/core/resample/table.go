// Package resample describes how the positions along an axis are mixed into new ones. Resizing,
// padding by reflection and their gradients are all such tables.
package resample

import (
	"fmt"

	"github.com/adjoint-go/adjoint/internal/core/pool"
)

// Table is a sparse matrix that says which inputs each output is a weighted sum of. It never changes.
type Table struct {
	inputs  int
	starts  []int // output i has the taps from starts[i] up to starts[i+1]
	sources []int
	weights []float64
}

// New asks taps for each output's sources and weights. It leaves out weights of zero, so that an
// infinity reaches no output that does not depend on it.
func New(inputs, outputs int, taps func(output int, add func(source int, weight float64))) Table {
	t := Table{inputs, pool.Make[int]("Resample", outputs+1), pool.Make[int]("Resample", outputs)[:0], pool.Make[float64]("Resample", outputs)[:0]}
	var first int
	add := func(source int, weight float64) {
		switch last := len(t.sources) - 1; {
		case source < 0 || source >= inputs:
			panic(fmt.Sprintf("resample: source %d is not among %d inputs", source, inputs))
		case weight == 0:
		case last >= first && t.sources[last] == source:
			t.weights[last] += weight
		default:
			t.sources, t.weights = append(t.sources, source), append(t.weights, weight)
		}
	}
	for output := range outputs {
		first = len(t.sources)
		taps(output, add)
		t.starts[output+1] = len(t.sources)
	}
	return t
}

// Pick returns the table in which each output is one input.
func Pick(inputs, outputs int, source func(output int) int) Table {
	return New(inputs, outputs, func(output int, add func(int, float64)) { add(source(output), 1) })
}

// Inputs returns the size of the axis that the table reads.
func (t *Table) Inputs() int { return t.inputs }

// Outputs returns the size of the axis that the table gives.
func (t *Table) Outputs() int { return len(t.starts) - 1 }

// Taps returns the sources and the weights of an output. The caller must not change them.
func (t *Table) Taps(output int) (sources []int, weights []float64) {
	lo, hi := t.starts[output], t.starts[output+1]
	return t.sources[lo:hi], t.weights[lo:hi]
}

// Picks returns the source of each output if every output is a copy of one input, and otherwise nil.
func (t *Table) Picks() []int {
	for output := range t.Outputs() {
		if _, ok := t.copied(output); !ok {
			return nil
		}
	}
	return t.sources
}

func (t *Table) copied(output int) (source int, ok bool) {
	if at := t.starts[output]; t.starts[output+1] == at+1 && t.weights[at] == 1 {
		return t.sources[at], true
	}
	return 0, false
}

// Run is a stretch of outputs that are copies of consecutive inputs.
type Run struct{ Output, Source, Count int }

// LongestRun returns the longest Run, such as the inside of a padded axis.
func (t *Table) LongestRun() (longest Run) {
	var run Run
	for output := range t.Outputs() {
		switch source, ok := t.copied(output); {
		case !ok:
			run = Run{}
		case run.Count > 0 && source == run.Source+run.Count:
			run.Count++
		default:
			run = Run{output, source, 1}
		}
		if run.Count > longest.Count {
			longest = run
		}
	}
	return longest
}

// IsIdentity reports whether the table changes nothing.
func (t *Table) IsIdentity() bool { return t.inputs == t.Outputs() && t.LongestRun().Count == t.inputs }

// Span returns the least range of inputs that holds the sources of the outputs in [lo, hi).
func (t *Table) Span(lo, hi int) (first, end int) {
	first = t.inputs
	for _, source := range t.sources[t.starts[lo]:t.starts[hi]] {
		first, end = min(first, source), max(end, source+1)
	}
	return min(first, end), end
}

// Transposed returns the table that takes a gradient back from the outputs to the inputs.
func (t *Table) Transposed() Table {
	// Counting two places ahead lets the starts serve as cursors, which then end up in their own places.
	starts := pool.Make[int]("Resample", t.inputs+2)
	for _, source := range t.sources {
		starts[source+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	back := Table{t.Outputs(), starts[:t.inputs+1], make([]int, len(t.sources)), make([]float64, len(t.sources))}
	for output := range t.Outputs() {
		sources, weights := t.Taps(output)
		for i, source := range sources {
			at := &starts[source+1]
			back.sources[*at], back.weights[*at] = output, weights[i]
			*at++
		}
	}
	return back
}
