package reference

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func init() {
	registerByKind(0, reduce[float64], reduce[int64])
	registerByKind(0, argReduce[float64], argReduce[int64])
	registerByKind(0, scan[float64], scan[int64])
	register(softmax)
	register(softmaxGrad)
	register(finite)
}

func reduce[N number](k kernel.Reduce, a kernel.Args) {
	in, out := a.In[0], a.Out[0]
	var kept, folded []int
	for axis, n := range out.Shape() {
		if n == 1 {
			folded = append(folded, axis)
		} else {
			kept = append(kept, axis)
		}
	}
	values := raw.Read[N](in.Permute(append(kept, folded...)...))
	count := in.Size() / out.Size()
	generate(out, func(i int) N { return fold(k.Fold, values[i*count:(i+1)*count]) })
}

func fold[N number](kind kernel.Fold, values []N) N {
	switch kind {
	case kernel.Max:
		return slices.Max(values)
	case kernel.Min:
		return slices.Min(values)
	case kernel.Mean:
		return fold(kernel.Sum, values) / N(len(values))
	case kernel.Prod:
		product := newProduct[N]()
		for _, v := range values {
			product.times(v)
		}
		return product.value()
	default:
		var sum total[N]
		for _, v := range values {
			sum.add(v)
		}
		return sum.value()
	}
}

// product multiplies numbers up. Integers wrap around; floats may leave the range and come back.
type product[N number] struct {
	plain N
	wide  scalar.Product
}

func newProduct[N number]() product[N] { return product[N]{1, scalar.EmptyProduct} }

func (p *product[N]) times(v N) { p.plain, p.wide = p.plain*v, p.wide.Times(float64(v)) }

func (p *product[N]) value() N {
	if _, isFloat := any(p.plain).(float64); isFloat {
		return N(p.wide.Float64())
	}
	return p.plain
}

func argReduce[N number](k kernel.ArgReduce, a kernel.Args) {
	in, out := readLanes[N](a.In[0], k.Dim), readLanes[int64](a.Out[0], k.Dim)
	for i, lane := range in.all() {
		best := fold(k.Fold, lane)
		out.values[i] = int64(slices.IndexFunc(lane, func(v N) bool { return v == best || isNaN(v) }))
	}
	out.writeBack()
}

func scan[N number](k kernel.Scan, a kernel.Args) {
	in, out := readLanes[N](a.In[0], k.Dim), readLanes[N](a.Out[0], k.Dim)
	for i, lane := range in.all() {
		sum, product := total[N]{}, newProduct[N]()
		for j := range lane {
			if k.Reverse {
				j = len(lane) - 1 - j
			}
			sum.add(lane[j])
			product.times(lane[j])
			out.at(i)[j] = sum.value()
			if k.Fold == kernel.Prod {
				out.at(i)[j] = product.value()
			}
		}
	}
	out.writeBack()
}

func softmax(k kernel.Softmax, a kernel.Args) {
	in, out := readLanes[float64](a.In[0], k.Dim), readLanes[float64](a.Out[0], k.Dim)
	for i, lane := range in.all() {
		peak := max(slices.Max(lane), -math.MaxFloat64) // finite, so that a lane of -Inf stays -Inf
		// The peak's own term, 1, stays out of the sum, where it would swamp the others.
		var others total[float64]
		top := slices.Index(lane, peak)
		for j, v := range lane {
			if j != top || math.IsInf(v, 1) {
				others.add(math.Exp(v - peak))
			}
		}
		for j, v := range lane {
			if k.Log {
				out.at(i)[j] = v - peak - math.Log1p(others.value())
			} else {
				out.at(i)[j] = math.Exp(v-peak) / (1 + others.value())
			}
		}
	}
	out.writeBack()
}

func softmaxGrad(k kernel.SoftmaxGrad, a kernel.Args) {
	cotangents, outputs := readLanes[float64](a.In[0], k.Dim), readLanes[float64](a.In[1], k.Dim)
	out := readLanes[float64](a.Out[0], k.Dim)
	for i, g := range cotangents.all() {
		if !slices.ContainsFunc(g, func(v float64) bool { return v != 0 }) {
			clear(out.at(i))
			continue
		}
		y := outputs.at(i)
		var sum total[float64]
		for j := range g {
			if k.Log {
				sum.add(g[j])
			} else {
				sum.add(g[j] * y[j])
			}
		}
		for j := range g {
			if k.Log {
				out.at(i)[j] = g[j] - math.Exp(y[j])*sum.value()
			} else {
				out.at(i)[j] = y[j] * (g[j] - sum.value())
			}
		}
	}
	out.writeBack()
}

func finite(_ kernel.Finite, a kernel.Args) {
	for _, in := range a.In {
		if in != nil && slices.ContainsFunc(raw.Read[float64](in), func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
			raw.Write(a.Out[0], []int64{0})
		}
	}
}
