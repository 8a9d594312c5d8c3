package ops

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// CTC returns each example's −log probability of its Int64 labels [batch, longest], given logProbs
// [batch, steps, classes] of a ComputeType. The caller has checked the shapes, the blank and the lengths.
func CTC(logProbs, labels, lengths, labelCounts value, blank int) value {
	const op = "CTC"
	batch, steps, classes, longest := logProbs.Shape()[0], logProbs.Shape()[1], logProbs.Shape()[2], labels.Shape()[1]
	used := Within(op, labelCounts, longest)
	CheckEach(op, Where(used, labels, engine.Filled(labels, -1)), func(position int, label int64) {
		if label == int64(blank) {
			panic(engine.Refuse(op, []value{logProbs, labels}, "label %d of sequence %d is the blank, %d", position%longest, position/longest, blank))
		}
	})
	blanks := engine.Filled(labels, float64(blank))
	labels = CheckedIndices(op, logProbs, Where(used, labels, blanks), classes)

	// The states are the labels, with a blank before, between and after them.
	states := 2*longest + 1
	odd := Compare(op, kernel.Equal, Positions(op, labels, states, func(i int) int { return i % 2 }), engine.Filled(labels, 1))
	classOf := Where(odd, Embed(labels, Range{1, 1, longest, 2}, states), blanks)
	// A path may skip the blank between two labels that differ, and two blanks never differ.
	twoBack := Rearrange(op, classOf, 1, states, func(i int) int { return max(i-2, i%2) })
	skips := Compare(op, kernel.NotEqual, classOf, twoBack)

	scores := Gather(logProbs, 2, Expand(Unsqueeze(classOf, 1), batch, steps, states))
	usedStates := MapScalar(scalar.Add, Add(labelCounts, labelCounts), 1)
	return fuseOne(ctc{engine.Tracked(scores)}, kernel.CTC{}.Name(), RowMajor(scores), RowMajor(skips), RowMajor(lengths), RowMajor(usedStates))
}

// ctc takes the inputs of kernel.CTC.
type ctc struct{ tracked bool }

func (ctc) Name() string { return "CTC" }

func (op ctc) compose(in []value) []value {
	// A finite stand-in for −∞ keeps the derivatives at unreachable states from being NaN.
	const never = -1e30
	scores, skips, batch, steps, states := in[0], in[1], in[0].Shape()[0], in[0].Shape()[1], in[0].Shape()[2]
	within := Within(op.Name(), in[2], steps)
	scores = Map(scalar.Clamp(never, math.Inf(1)), WithoutPadding(scores, within))
	shifted := func(paths value, by int) value {
		return Narrow(Concat(1, engine.Filled(scores, never, batch, by), paths), 1, 0, states)
	}
	stayOrMove := func(paths value) value { return Map(scalar.LogAddExp, paths, shifted(paths, 1)) }

	paths := Concat(1, engine.Filled(scores, 0, batch, 1), engine.Filled(scores, never, batch, states-1))
	for step, score := range Split(scores, 1, slices.Repeat([]int{1}, steps)) {
		near := stayOrMove(paths)
		reached := Where(skips, Map(scalar.LogAddExp, near, shifted(paths, 2)), near)
		paths = Where(Narrow(within, 1, step, 1), Add(reached, Squeeze(score, 1)), paths)
	}
	total := Squeeze(Gather(stayOrMove(paths), 1, Unsqueeze(MapScalar(scalar.Sub, in[3], 1), 1)), 1)
	impossible := Compare(op.Name(), kernel.Less, total, engine.Filled(total, never/2))
	return []value{Where(impossible, engine.Filled(total, math.Inf(1)), ScalarMap(scalar.Sub, 0, total))}
}

func (op ctc) Shape(out results, in []value) {
	out.New(in[0].DType(), in[0].Shape()[0])
	out.NewIf(op.tracked, in[0].DType(), in[0].Shape()...)
}

func (ctc) Run(out, in tensors) { kernel.Call(kernel.CTC{}, out, in) }

func (ctc) gradients(n node, g []value, _ []bool) []value {
	return []value{MaskedMul(Reshape(g[0], g[0].Size(), 1, 1), n.Out[1]), nil, nil, nil}
}
