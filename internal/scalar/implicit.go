package scalar

import (
	"fmt"
	"slices"
)

// An equation F(θ…, x) = p, whose unknown is F's last argument, defines x(θ…, p). With R(o) for F's
// derivative of order o over its slope in x, and R(0) for 1 over that slope, ∂x/∂θ is −R(θ) and
// ∂x/∂p is R(0). Every higher derivative is a sum of products of such ratios.

// ratioProduct is one term of that sum.
type ratioProduct struct {
	weight float64
	ratios []Order
}

// implicitDerivative returns the derivative of x of an order above zero, as a kernel that takes F's
// own arguments. The order's entry for F's last argument counts derivatives in p.
func implicitDerivative(f *Function, o Order) Kernel {
	unknown := f.Arity - 1
	var terms []ratioProduct
	for argument, count := range o {
		for range count {
			if terms == nil {
				terms = []ratioProduct{rootSlope(argument, unknown)}
			} else {
				terms = differentiateRatios(terms, argument, unknown)
			}
		}
	}
	kernels := map[Order]Kernel{{}: func(_, _, _ float64) float64 { return 1 }}
	for _, term := range terms {
		for _, ratio := range term.ratios {
			if kernels[ratio] == nil {
				kernels[ratio] = f.Kernel(ratio)
			}
		}
	}
	slopeAt := f.Kernel(Order{}.Next(unknown))
	return func(x, y, z float64) float64 {
		slope := slopeAt(x, y, z)
		var sum extended
		for _, term := range terms {
			product := extend(term.weight)
			for _, ratio := range term.ratios {
				above := kernels[ratio](x, y, z)
				if above == 0 { // at an end of the domain the slope is often zero too
					product = extended{}
					break
				}
				product = product.times(above).over(slope)
			}
			sum = sum.add(product)
		}
		return sum.float()
	}
}

// rootSlope returns the first derivative of x in an argument.
func rootSlope(argument, unknown int) ratioProduct {
	if argument == unknown {
		return ratioProduct{1, []Order{{}}}
	}
	return ratioProduct{-1, []Order{Order{}.Next(argument)}}
}

// differentiateRatios takes one more derivative, in which x moves with the argument.
func differentiateRatios(terms []ratioProduct, argument, unknown int) (result []ratioProduct) {
	places := map[string]int{}
	add := func(weight float64, ratios []Order, more ...Order) {
		ratios = slices.Concat(ratios, more)
		slices.SortFunc(ratios, func(a, b Order) int { return slices.Compare(a[:], b[:]) })
		key := fmt.Sprint(ratios)
		if _, seen := places[key]; !seen {
			places[key] = len(result)
			result = append(result, ratioProduct{ratios: ratios})
		}
		result[places[key]].weight += weight
	}
	// The partial derivative of R(o) in v is R(o + v) − R(o)·R(x + v).
	partial := func(v int, factor ratioProduct) {
		for _, term := range terms {
			weight, ratios := term.weight*factor.weight, slices.Concat(term.ratios, factor.ratios)
			for i, o := range term.ratios {
				if o.Total() > 0 {
					add(weight, slices.Concat(ratios[:i], ratios[i+1:]), o.Next(v))
				}
				add(-weight, ratios, Order{}.Next(unknown).Next(v))
			}
		}
	}
	partial(unknown, rootSlope(argument, unknown))
	if argument != unknown {
		partial(argument, ratioProduct{weight: 1})
	}
	return result
}

// implicit defines a function whose value is a root of F(θ…, x) = p, and whose arguments are θ… and one more.
func implicit(name string, f *Function, root Kernel) *Function {
	kernel := func(o Order) Kernel {
		derivative := implicitDerivative(f, o)
		return func(x, y, z float64) float64 {
			at := [MaxArity]float64{x, y, z}
			at[f.Arity-1] = root(x, y, z)
			return derivative(at[0], at[1], at[2])
		}
	}
	slopes := make([]Kernel, f.Arity)
	for i := range slopes {
		slopes[i] = kernel(Order{}.Next(i))
	}
	return define(name, root, slopes, kernel)
}
