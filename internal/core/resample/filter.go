package resample

import "math"

// Filter weighs an input by its distance from the place where an output lies.
type Filter struct {
	Radius float64 // the weight is zero from here on
	Weight func(distance float64) float64
}

// Triangle interpolates linearly.
var Triangle = Filter{1, func(distance float64) float64 { return 1 - distance }}

// Cubic returns the cubic convolution filter (Keys, 1981) whose slope at distance 1 is a.
func Cubic(a float64) Filter {
	return Filter{2, func(d float64) float64 {
		if d < 1 {
			return ((a+2)*d-(a+3))*d*d + 1
		}
		return a * (d - 1) * (d - 2) * (d - 2)
	}}
}

// Edge says what a filter finds beyond the ends of an axis.
type Edge bool

// The edges.
const (
	RepeatEdge  Edge = false // the first or the last input
	DropOutside Edge = true  // nothing, so the inputs within its reach count for more
)

// Table centres the filter on the position of each output, where input i lies at i. A stretch above
// 1 widens the filter, which is how shrinking avoids aliasing. Each output's weights add up to 1,
// unless it reaches no input. The axis is not empty, and the positions and the stretch are finite.
func (f Filter) Table(inputs, outputs int, position func(output int) float64, stretch float64, edge Edge) Table {
	reach, last := f.Radius*stretch, float64(inputs-1)
	t := New(inputs, outputs, func(output int, add func(int, float64)) {
		centre := min(max(position(output), -reach), last+reach) // farther out, nothing changes
		lo, hi := math.Ceil(centre-reach), math.Floor(centre+reach)
		if edge == DropOutside {
			lo, hi = max(lo, 0), min(hi, last)
		}
		for at := lo; at <= hi; at++ {
			if distance := math.Abs(at-centre) / stretch; distance < f.Radius {
				add(int(min(max(at, 0), last)), f.Weight(distance))
			}
		}
	})
	for output := range outputs {
		_, weights := t.Taps(output)
		var total float64
		for _, w := range weights {
			total += w
		}
		for i := 0; i < len(weights) && total != 0; i++ {
			weights[i] /= total
		}
	}
	return t
}
