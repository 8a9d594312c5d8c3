package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() { registerFloatKernel(ctc[float32], ctc[float64]) }

// ctc is the forward-backward algorithm (Graves et al., 2006), on logarithms in float64.
func ctc[F vec.Float](_ kernel.CTC, a kernel.Args) {
	batch, steps, width := a.In[0].Shape()[0], a.In[0].Shape()[1], a.In[0].Shape()[2]
	scores, skips, losses, gradient := raw.Data[F](a.In[0]), raw.Data[bool](a.In[1]), raw.Data[F](a.Out[0]), optionalData[F](a.Out[1])
	usedSteps, usedStates := raw.Data[int64](a.In[2]), raw.Data[int64](a.In[3])
	parallel.For(batch, specialGrain/(steps*width), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			l := newLattice(scores[i*steps*width:], width, int(usedSteps[i]), skips[i*width:][:usedStates[i]])
			total := l.forward()
			if losses[i] = F(0 - total); gradient != nil {
				shares := gradient[i*steps*width:][:steps*width]
				if clear(shares); !math.IsInf(total, -1) {
					l.backward(shares, total)
				}
			}
			pool.Release(l.room)
		}
	})
}

// lattice is one example. Each row of it has a margin of −∞ on both sides, for the paths that come from nowhere.
type lattice[F vec.Float] struct {
	scores               []F
	width, steps, states int
	room                 []float64 // the rows: those named below, then one for each number of steps taken
}

const latticeMargin = 2

// The rows of a lattice.
const (
	barrierRow = iota // −∞ for a state that no path skips to
	scoreRow
	afterRow // and the next, in turns
	_
	beforeRow
)

func newLattice[F vec.Float](scores []F, width, steps int, skips []bool) lattice[F] {
	l := lattice[F]{scores: scores, width: width, steps: steps, states: len(skips)}
	l.room = pool.Slice[float64]((beforeRow+steps+1)*(l.states+latticeMargin) + latticeMargin)
	vec.Fill(l.room, math.Inf(-1))
	for state, allowed := range skips {
		if allowed {
			l.row(barrierRow, 0)[state] = 0
		}
	}
	return l
}

// row returns a row as each state sees it that looks the given number of states ahead.
func (l *lattice[F]) row(i, ahead int) []float64 {
	return l.room[i*(l.states+latticeMargin)+latticeMargin+ahead:][:l.states]
}

func (l *lattice[F]) scoresAt(step int) []float64 {
	row := l.row(scoreRow, 0)
	for state, score := range l.scores[step*l.width:][:len(row)] {
		row[state] = float64(score)
	}
	return row
}

// forward returns the logarithm of the sum over all paths.
func (l *lattice[F]) forward() float64 {
	join := func(dst []float64, from int, scores []float64) {
		vec.JoinPaths(dst, l.row(from, 0), l.row(from, -1), l.row(from, -2), l.row(barrierRow, 0), scores)
	}
	l.row(beforeRow, 0)[0] = 0
	for step := range l.steps {
		join(l.row(beforeRow+step+1, 0), beforeRow+step, l.scoresAt(step))
	}
	// One more step, for free, gathers the paths in the last state.
	last := l.row(scoreRow, 0)
	clear(last)
	join(last, beforeRow+l.steps, last)
	return last[l.states-1]
}

// backward sets each score's gradient, which is minus the share of the paths that pass through it.
func (l *lattice[F]) backward(gradient []F, total float64) {
	from, to := afterRow, afterRow+1
	l.row(from, 0)[l.states-1] = 0
	for step := l.steps - 1; step >= 0; step-- {
		scores := l.scoresAt(step)
		vec.JoinPaths(l.row(to, 0), l.row(from, 0), l.row(from, 1), l.row(from, 2), l.row(barrierRow, 2), scores)
		vec.PathShares(gradient[step*l.width:][:l.states], l.row(beforeRow+step+1, 0), l.row(to, 0), scores, total)
		from, to = to, from
	}
}
