package operators

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var indexing = table{
	"Gather": {"x indices", gather},
	"GatherElements": {"x indices", func(n *Node) Func {
		axis := n.Int("axis", 0)
		return one(func(in []T) T { return in[0].Gather(axis, fromStart(in[1], in[0].Dim(axis))) })
	}},
	"GatherND": {"x indices", func(n *Node) Func {
		batchAxes := n.Int("batch_dims", 0)
		return one(func(in []T) T {
			rows, index, shape := addressed(in[0], in[1], batchAxes)
			return rows.IndexSelect(0, index).Reshape(shape...)
		})
	}},
	"Scatter":         {"x indices updates", scatterElements},
	"ScatterElements": {"x indices updates", scatterElements},
	"ScatterND": {"x indices updates", func(n *Node) Func {
		scatter := scatterer(n)
		return one(func(in []T) T {
			rows, index, shape := addressed(in[0], in[1], 0)
			requireShape("updates", in[2], shape...)
			updates := in[2].Reshape(index.Dim(0), rows.Dim(1))
			return scatter(rows, 0, index.Unsqueeze(1).Expand(updates.Shape()...), updates).Reshape(in[0].Shape()...)
		})
	}},
	"TensorScatter": {"cache update starts?", tensorScatter},
	"OneHot": {"indices depth! values=", func(n *Node) Func {
		axis := n.Int("axis", -1)
		return one(func(in []T) T {
			depth, rank := IntOr(in[1], 0), in[0].Rank()+1
			requireShape("values", in[2], 2)
			hot := fromStart(in[0].Cast(tensor.Int64), depth).Unsqueeze(axis).Eq(counting(in[0], depth, Axis(axis, rank), rank))
			return tensor.Where(hot, in[2].Select(0, 1), in[2].Select(0, 0))
		})
	}},
	"ReverseSequence": {"x lengths", func(n *Node) Func {
		batch, time := n.Int("batch_axis", 1), n.Int("time_axis", 0)
		n.Require(min(batch, time) == 0 && max(batch, time) == 1, "its axes must be 0 and 1")
		return one(func(in []T) T {
			x := in[0]
			requireShape("lengths", in[1], x.Dim(batch))
			steps, lengths := counting(x, x.Dim(time), time, x.Rank()), along(in[1], batch, x.Rank())
			return x.Gather(time, tensor.Where(steps.Lt(lengths), lengths.Sub(steps).SubScalar(1), steps).Expand(x.Shape()...))
		})
	}},
	"TopK": {"x k! > 2", func(n *Node) Func {
		n.Ignore("sorted")
		axis, largest := n.Int("axis", -1), n.Flag("largest", 1)
		return func(_ *nn.Pass, in []T) []T {
			k := IntOr(in[1], 0)
			if largest {
				values, indices := in[0].TopK(k, axis)
				return []T{values, indices}
			}
			values, indices := in[0].Sort(axis)
			return []T{values.Narrow(axis, 0, k), indices.Narrow(axis, 0, k)}
		}
	}},

	"NonZero": {"x@", plain(func(in []T) T { return in[0].Nonzero().T() })},
	"Compress": {"x condition@", func(n *Node) Func {
		axis, flat := n.Int("axis", 0), n.Attribute("axis") == nil
		return one(func(in []T) T {
			x := in[0]
			if flat {
				x = x.Reshape(x.NumElements())
			}
			requireRank("condition", in[1], 1)
			return x.IndexSelect(axis, in[1].Nonzero().Select(1, 0))
		})
	}},
	"Unique": {"x@ > 4", unique},
}

// fromStart resolves indices that count from the end.
func fromStart(index T, size int) T {
	index = wrap(ops.Indices(op, unwrap(index), unwrap(index)))
	return tensor.Where(index.LtScalar(0), index.AddScalar(float64(size)), index)
}

func gather(n *Node) Func {
	axis, layer := n.Int("axis", 0), &Layer{Table: true}
	if axis == 0 {
		n.bound.Layer = layer
	}
	return func(p *nn.Pass, in []T) []T {
		x, index := in[0], in[1]
		if layer.Module != nil {
			return []T{layer.Module.Forward(p, fromStart(index, layer.Shape[0]))}
		}
		axis := Axis(axis, x.Rank())
		shape := slices.Concat(x.Shape()[:axis], index.Shape(), x.Shape()[axis+1:])
		if _, ok := number(index); ok && index.DType().IsInteger() {
			return []T{x.Select(axis, IntOr(index, 0)).Reshape(shape...)}
		}
		return []T{x.IndexSelect(axis, fromStart(index, x.Dim(axis)).Reshape(index.NumElements())).Reshape(shape...)}
	}
}

// addressed returns x as a matrix, the row that each tuple of indices means, and the shape that those rows stand for.
func addressed(x, indices T, batchAxes int) (rows, index T, shape []int) {
	Require(batchAxes >= 0 && batchAxes < indices.Rank() && indices.Dim(-1) <= x.Rank()-batchAxes, "the indices do not fit the rank of its input")
	Require(slices.Equal(x.Shape()[:batchAxes], indices.Shape()[:batchAxes]), "the batch axes differ")
	tuples, end := indices.Shape()[:indices.Rank()-1], batchAxes+indices.Dim(-1)
	index = wrap(ops.Count(op, unwrap(x), product(tuples[:batchAxes])))
	index = index.Reshape(slices.Concat(tuples[:batchAxes], slices.Repeat([]int{1}, len(tuples)-batchAxes))...)
	for i, size := range x.Shape()[batchAxes:end] {
		coordinate := ops.CheckedIndices(op, unwrap(x), unwrap(fromStart(indices.Select(-1, i), size)), size)
		index = index.MulScalar(float64(size)).Add(wrap(coordinate))
	}
	return asMatrix(x, end), index.Expand(tuples...).Reshape(product(tuples)), slices.Concat(tuples, x.Shape()[end:])
}

func scatterElements(n *Node) Func {
	axis, scatter := n.Int("axis", 0), scatterer(n)
	return one(func(in []T) T {
		requireShape("updates", in[2], in[1].Shape()...)
		return scatter(in[0], axis, fromStart(in[1], in[0].Dim(axis)), in[2])
	})
}

func scatterer(n *Node) func(x T, axis int, index, updates T) T {
	reduction := n.choice("reduction", "none", "add", "mul", "max", "min")
	combine := map[string]func(a, b T) T{"mul": T.Mul, "max": T.Maximum, "min": T.Minimum}[reduction]
	if combine == nil {
		return pick(reduction == "add", T.ScatterAdd, T.Scatter)
	}
	// Once the updates are sorted by index, doubling steps combine each with those before it, and the last wins.
	return func(x T, axis int, index, updates T) T {
		index, order := index.Sort(axis)
		updates = updates.Gather(axis, order)
		for step, count := 1, index.Dim(axis); step < count; step *= 2 {
			same := index.Narrow(axis, step, count-step).Eq(index.Narrow(axis, 0, count-step))
			later, earlier := updates.Narrow(axis, step, count-step), updates.Narrow(axis, 0, count-step)
			updates = tensor.Concat(axis, updates.Narrow(axis, 0, step), tensor.Where(same, combine(later, earlier), later))
		}
		return x.Scatter(axis, index, combine(x.Gather(axis, index), updates))
	}
}

func tensorScatter(n *Node) Func {
	axis, circular := n.Int("axis", -2), n.choice("mode", "linear", "circular") == "circular"
	return one(func(in []T) T {
		cache, update, rank := in[0], in[1], in[0].Rank()
		axis := Axis(axis, rank)
		requireShape("update", update, ops.WithSize(cache.Shape(), axis, update.Dim(axis))...)
		index := counting(cache, update.Dim(axis), axis, rank)
		if in[2] != nil {
			index = index.Add(along(in[2], 0, rank))
		}
		if circular {
			index = index.ModScalar(float64(cache.Dim(axis)))
		}
		return cache.Scatter(axis, index.Expand(update.Shape()...), update)
	})
}

func unique(n *Node) Func {
	axis, flat, sorted := n.Int("axis", 0), n.Attribute("axis") == nil, n.Flag("sorted", 1)
	return func(_ *nn.Pass, in []T) []T {
		x := in[0]
		if flat {
			x = x.Reshape(x.NumElements())
		}
		reserve(x.NumElements())
		rows := asMatrix(moveAxis(x, Axis(axis, x.Rank()), 0), 1)
		var groups [][]int
		if x.DType().IsFloat() {
			groups = equalRows[float64](rows)
		} else {
			groups = equalRows[int64](rows)
		}
		if !sorted {
			slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
		}
		first, inverse, counts := make([]int, len(groups)), make([]int, rows.Dim(0)), make([]int, len(groups))
		for i, group := range groups {
			first[i], counts[i] = group[0], len(group)
			for _, row := range group {
				inverse[row] = i
			}
		}
		return []T{x.IndexSelect(axis, load(x, first)), load(x, first), load(x, inverse), load(x, counts)}
	}
}

// equalRows groups the positions of a matrix's rows, in the order of their elements.
func equalRows[E int64 | float64](matrix T) (groups [][]int) {
	Require(matrix.Dim(0) <= math.MaxInt32, "there are too many slices")
	elements, width, order := tensor.Values[E](matrix), matrix.Dim(1), span(0, matrix.Dim(0))
	compare := func(i, j int) int { return slices.Compare(elements[i*width:][:width], elements[j*width:][:width]) }
	slices.SortStableFunc(order, compare)
	for i, row := range order {
		if i == 0 || compare(order[i-1], row) != 0 {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups
}
