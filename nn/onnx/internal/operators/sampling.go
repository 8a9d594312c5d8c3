package operators

import (
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// The operators that read images between their pixels. They have derivatives in the positions too.
var sampling = table{
	"GridSample": {"x grid", gridSample},
	"AffineGrid": {"theta size!", affineGrid},
	"DeformConv": {"x w+ offset b?+ mask?", deformConv},
}

// tap is a whole position along one axis, for each sample, and its weight.
type tap struct{ at, weight T }

func linearTaps(position T) []tap {
	low := position.Floor()
	beyond := position.Sub(low)
	return []tap{{low, beyond.Neg().AddScalar(1)}, {low.AddScalar(1), beyond}}
}

func nearestTaps(position T) []tap {
	return []tap{{position.Round(), filled(position, 1, position.Shape()...)}}
}

func cubicTaps(position T) (taps []tap) {
	const a = -0.75
	low := position.Floor()
	for offset := -1.0; offset <= 2; offset++ {
		d := position.Sub(low).SubScalar(offset).MulScalar(pick(offset > 0, -1.0, 1))
		weight := d.SubScalar(1).Mul(d.SubScalar(2).Square()).MulScalar(a)
		if offset == 0 || offset == 1 {
			weight = d.MulScalar(a + 2).SubScalar(a + 3).Mul(d.Square()).AddScalar(1)
		}
		taps = append(taps, tap{low.AddScalar(offset), weight})
	}
	return taps
}

// corners returns the pixels of x [batch, channels, ...] times their weights, as [batch, channels, samples],
// for each way to choose one of the taps [batch, samples] along each axis. Outside x they are zero.
func corners(x T, taps [][]tap) (terms []T) {
	Require(len(taps) <= 4 && product(spatial(x)) > 0, "its input must have elements, on at most four spatial axes")
	chosen := []tap{{spec(x, tensor.Int64).Zeros(), filled(taps[0][0].weight, 1)}}
	for axis, along := range taps {
		var next []tap
		size := float64(x.Dim(2 + axis))
		for _, t := range along {
			outside := t.at.GeScalar(0).And(t.at.LtScalar(size)).Not()
			at, weight := t.at.MaskedFill(outside, 0).Cast(tensor.Int64), t.weight.MaskedFill(outside, 0)
			for _, c := range chosen {
				next = append(next, tap{c.at.MulScalar(size).Add(at), c.weight.Mul(weight)})
			}
		}
		chosen = next
	}
	flat := planes(x)
	for _, c := range chosen {
		terms = append(terms, flat.Gather(2, c.at.Unsqueeze(1).Expand(x.Dim(0), x.Dim(1), c.at.Dim(1))).Mul(c.weight.Unsqueeze(1)))
	}
	return terms
}

func gridSample(n *Node) Func {
	mode := n.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic")
	padding, aligned := n.choice("padding_mode", "zeros", "border", "reflection"), n.Flag("align_corners", 0)
	cubic := mode == "cubic" || mode == "bicubic"
	tapsAt := pick(cubic, cubicTaps, pick(mode == "nearest", nearestTaps, linearTaps))
	inside := func(position T, size float64) T {
		low, length := pick(aligned, 0, -0.5), pick(aligned, size-1, size)
		if padding == "reflection" && length > 0 {
			position = position.SubScalar(low).ModScalar(2 * length).SubScalar(length).Abs().Neg().AddScalar(length + low)
		}
		if padding == "zeros" {
			return position
		}
		return position.Clamp(0, size-1)
	}
	return wide(one(func(in []T) T {
		x, grid, axes := in[0], in[1], len(spatial(in[0]))
		Require(grid.Rank() == x.Rank() && grid.Dim(0) == x.Dim(0) && grid.Dim(-1) == axes, "the grid must be [batch, ..., %d]", axes)
		taps := make([][]tap, axes)
		for axis := range taps {
			size := float64(x.Dim(2 + axis))
			position := asMatrix(grid.Select(-1, axes-1-axis), 1).AddScalar(1).MulScalar(pick(aligned, size-1, size)).SubScalar(pick(aligned, 0.0, 1)).DivScalar(2)
			if !cubic {
				position = inside(position, size)
			}
			taps[axis] = tapsAt(position)
			for i := 0; cubic && i < len(taps[axis]); i++ {
				taps[axis][i].at = inside(taps[axis][i].at, size)
			}
		}
		return fold(T.Add, corners(x, taps)).Reshape(slices.Concat(x.Shape()[:2], grid.Shape()[1:1+axes])...).Cast(x.DType())
	}))
}

func affineGrid(n *Node) Func {
	aligned := n.Flag("align_corners", 0)
	return wide(one(func(in []T) T {
		theta, size := in[0], Ints(in[1])
		Require(len(size) == 4 || len(size) == 5, "the size must have 4 or 5 entries")
		axes := len(size) - 2
		requireShape("theta", theta, size[0], axes, axes+1)
		product(size)
		coordinates := []T{filled(theta, 1, size[2:]...)}
		for axis, count := range size[2:] {
			end := pick(aligned, 1, 1-1/float64(max(count, 1)))
			coordinates = append(coordinates, along(theta.Spec().Linspace(-end, end, count), axis, axes).Expand(size[2:]...))
		}
		slices.Reverse(coordinates)
		return asMatrix(tensor.Stack(-1, coordinates...), axes).MatMul(theta.T()).Reshape(slices.Concat(size[:1], size[2:], []int{axes})...)
	}))
}

func deformConv(n *Node) Func {
	window, groups, offsetGroups := windowOf(n), n.count("group", 1), n.count("offset_group", 1)
	return wide(one(func(in []T) T {
		x, w, offsets, bias, mask := in[0], in[1], in[2], in[3], in[4]
		sweeps := window.over(spatial(x), spatial(w))
		batch, axes, places, tapCount := x.Dim(0), len(sweeps), placesOf(sweeps), product(spatial(w))
		requireShape("offset", offsets, slices.Concat([]int{batch, offsetGroups * tapCount * axes}, places)...)
		requireShape("mask", mask, slices.Concat([]int{batch, offsetGroups * tapCount}, places)...)
		requireShape("b", bias, w.Dim(0))
		grid, images := slices.Concat(spatial(w), places), batch*offsetGroups
		offsets = offsets.Reshape(images, tapCount, axes, product(places))
		taps := make([][]tap, axes)
		for axis, s := range sweeps {
			regular := counting(x, s.taps, axis, 2*axes).MulScalar(float64(s.dilation)).SubScalar(float64(s.before)).
				Add(counting(x, s.places, axes+axis, 2*axes).MulScalar(float64(s.stride)))
			taps[axis] = linearTaps(asMatrix(offsets.Select(2, axis), 1).Add(regular.Expand(grid...).Reshape(product(grid))))
		}
		columns := fold(T.Add, corners(x.Reshape(slices.Concat([]int{images, x.Dim(1) / offsetGroups}, spatial(x))...), taps))
		if mask != nil {
			columns = columns.Mul(mask.Reshape(images, 1, product(grid)))
		}
		terms := product(w.Shape()[1:])
		y := w.Reshape(groups, w.Dim(0)/groups, terms).MatMul(columns.Reshape(batch, groups, terms, product(places)))
		if y = y.Reshape(slices.Concat([]int{batch, w.Dim(0)}, places)...); bias != nil {
			return y.Add(along(bias, 1, y.Rank()))
		}
		return y
	}))
}
