package gradcheck

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/adjoint-go/adjoint/internal/core/random"
)

// checkLinear checks a mode beyond the unit vectors that gave its Jacobian: with one seed of mixed
// signs, and then with multiples of it.
func (in input) checkLinear(m mode) error {
	from, to, apply := in.x, in.y, in.pushForward
	if m.reverse {
		from, to, apply = in.y, in.x, in.pullBack
	}
	if from.NumElements() == 0 || to.NumElements() == 0 {
		return nil
	}
	seed := make([]float64, from.NumElements())
	want, allowed, checked := make([]float64, to.NumElements()), make([]float64, to.NumElements()), make([]bool, to.NumElements())
	for e := range in.entries(m) {
		i, j := e.column, e.row
		if m.reverse {
			i, j = j, i
		}
		seed[i], checked[j] = mixedSign(i), true
		want[j] += seed[i] * e.derivative
		allowed[j] += math.Abs(seed[i]) * e.allowed(e.derivative, in.relative, in.absolute)
	}
	compare := func(factor float64) ([]float64, error) {
		got := apply(like(from, floats.ScaleTo(make([]float64, len(seed)), factor, seed)))
		for j, v := range got {
			mayOverflow := math.Abs(want[j]) > 1e200 && factor*factor > 1
			if checked[j] && !mayOverflow && !(math.Abs(v/factor-want[j]) <= allowed[j]) {
				return nil, fmt.Errorf("%s: %s mode is not linear in the %s: for one of size %.2g it gives %.10g at element %v, where its Jacobian gives %.10g",
					in.name, m.name, m.seed, math.Abs(factor), v, indexOf(j, to), factor*want[j])
			}
		}
		return got, nil
	}
	got, err := compare(1)
	if err != nil {
		return err
	}

	// A power of two changes no rounding error, so multiples need no absolute tolerance.
	largest := 0.0
	for j, v := range got {
		if checked[j] {
			want[j], largest = v, max(largest, math.Abs(v))
		}
	}
	for j := range allowed {
		if !in.toleranceGiven {
			allowed[j] = min(allowed[j], in.relative*largest+0x1p-1000)
		}
	}
	for _, factor := range []float64{-0x1p30, 0x1p30, 0x1p-7} {
		if _, err := compare(factor); err != nil {
			return err
		}
	}
	return nil
}

func mixedSign(i int) float64 {
	size := 0.5 + random.Key(3).Uniform(uint64(i), 53)
	if i%2 == 0 {
		return -size
	}
	return size
}
