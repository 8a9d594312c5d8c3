package scalar

import "math"

// Product is a running product whose exponent can neither overflow nor underflow. While the plain
// product stays in range, the two have the same bits.
type Product struct {
	fraction float64
	exponent int64
}

// EmptyProduct is 1.
var EmptyProduct = Product{fraction: 1}

// Times returns the product with one more factor.
func (p Product) Times(v float64) Product {
	next := p.fraction * v
	if size := math.Abs(next); size > 0x1p-1000 && size < 0x1p1000 {
		return Product{next, p.exponent}
	}
	return p.timesCarrying(v)
}

func (p Product) timesCarrying(v float64) Product {
	a, m := math.Frexp(p.fraction)
	b, n := math.Frexp(v)
	return Product{a * b, p.exponent + int64(m+n)}
}

// Float64 rounds the product into float64's range.
func (p Product) Float64() float64 {
	if p.exponent == 0 {
		return p.fraction
	}
	const beyondRange = 4096
	return math.Ldexp(p.fraction, int(min(max(p.exponent, -beyondRange), beyondRange)))
}
