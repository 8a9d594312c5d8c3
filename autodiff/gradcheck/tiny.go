package gradcheck

import "math"

// roundingOfOne bounds what is left when a rule cancels terms of size 1, as in 1 - softmax.
const roundingOfOne = 0x1p-50

// checkTinyEntries looks again at what only the absolute tolerance let pass. That is there for slopes
// of 0, whose finite differences are noise. A tiny slope differs in that every step gives the same one.
func (in input) checkTinyEntries(m mode) error {
	if in.toleranceGiven {
		return nil
	}
	var steepest entry // of those that are right
	for e := range in.entries(m) {
		if math.Abs(e.derivative) <= math.Abs(steepest.derivative) {
			continue
		}
		if _, ok := e.match(in.relative, 0); ok {
			steepest = e
		}
	}
	scale := math.Abs(steepest.derivative)
	for e := range in.entries(m) {
		if _, ok := e.match(in.relative, 0x1p-40*scale); ok {
			continue
		}
		slope, doubt, settled := e.settle()
		gap := math.Abs(e.derivative - slope)
		cancelled := gap <= roundingOfOne && (math.Abs(slope) >= roundingOfOne || e.derivative == 0 && scale > 0)
		if !settled || gap <= 4*doubt || cancelled {
			continue
		}
		if slope != 0 || showsBeside(steepest, e) {
			return in.mismatch(m, e, slope)
		}
	}
	return nil
}

// showsBeside reports whether an entry's derivative would have shown in finite differences that are
// exactly 0, to judge by a steeper one.
func showsBeside(steepest, e entry) bool {
	if steepest.derivative == 0 {
		return false
	}
	slope, _, settled := steepest.settle()
	return settled && slope != 0 && math.Abs(e.derivative) > math.Abs(slope)/100
}

// settle returns a slope on which steps of three sizes agree, and by how much they differ.
func (e entry) settle() (slope, doubt float64, settled bool) {
	for _, h := range e.steps {
		// Multiples of a power of two could all meet the same rounding errors.
		slope = e.estimate(h)[e.row]
		doubt = max(math.Abs(e.estimate(h * 1871 / 256)[e.row]-slope), math.Abs(e.estimate(h * 3907 / 64)[e.row]-slope))
		agreement := 1.0 / 8
		if math.Abs(slope) < 0x1p-40 { // rounding errors alone can make a slope this small, but not so steady a one
			agreement = 1e-6
		}
		if doubt <= agreement*math.Abs(slope) && (slope != 0 || h == e.steps[0]) {
			return slope, doubt, true
		}
	}
	return 0, 0, false
}
