package scalar

import (
	"cmp"
	"math"
)

// Steps, whose slope is zero wherever they have one. Round takes halves to the even neighbour.
var (
	Floor = rounding("Floor", math.Floor)
	Ceil  = rounding("Ceil", math.Ceil)
	Round = rounding("Round", math.RoundToEven)
	Trunc = rounding("Trunc", math.Trunc)
	Sign  = unary("Sign", sign, nil, nil).selecting().
		onIntegers(func(x, _ int64) (int64, bool) { return int64(cmp.Compare(x, 0)), true })
)

// Functions with a kink. At it Abs and ReLU have the slope 0, and Maximum and Minimum split the
// slope evenly. NaN propagates.
var (
	Abs = unary("Abs", math.Abs, sign, nil).selecting().
		onIntegers(func(x, _ int64) (int64, bool) { return max(x, -x), true })
	ReLU = unary("ReLU", func(x float64) float64 { return max(x, 0) }, leakySlope(0), nil).selecting().
		onIntegers(func(x, _ int64) (int64, bool) { return max(x, 0), true })
	Maximum = binary("Maximum", func(x, y float64) float64 { return max(x, y) }, shareOfLarger, shareOfSmaller, nil).
		selecting().onIntegers(func(x, y int64) (int64, bool) { return max(x, y), true })
	Minimum = binary("Minimum", func(x, y float64) float64 { return min(x, y) }, shareOfSmaller, shareOfLarger, nil).
		selecting().onIntegers(func(x, y int64) (int64, bool) { return min(x, y), true })
)

// The activations of MobileNetV3 (Howard et al., 2019). At ±3 each has the slope of its outer part.
var (
	Hardsigmoid = unary("Hardsigmoid", hardsigmoid, withinThree(1.0/6), nil).selecting()
	Hardswish   = unary("Hardswish", func(x float64) float64 { return max(x, -3) * hardsigmoid(x) }, hardswishSlope,
		func(_ int, x float64) float64 { return withinThree(1.0 / 3)(x) }).
		vanishing(func(o Order) bool { return o[0] > 2 }).selecting()
)

func hardsigmoid(x float64) float64 { return min(max(x+3, 0), 6) / 6 }

func hardswishSlope(x float64) float64 {
	switch {
	case x <= -3:
		return 0
	case x >= 3:
		return 1
	}
	return (x + 1.5) / 3
}

// withinThree returns the function that has a value between -3 and 3, and is 0 elsewhere.
func withinThree(value float64) func(float64) float64 {
	return func(x float64) float64 {
		if math.Abs(x) < 3 {
			return value
		}
		return 0
	}
}

// PReLU is LeakyReLU with its slope as a second argument.
var PReLU = binary("PReLU",
	func(x, slope float64) float64 { return ifPositive(x, x, slope*x) },
	func(x, slope float64) float64 { return ifPositive(x, 1, slope) },
	func(x, _ float64) float64 { return min(x, 0) },
	func(_, _ int, x, _ float64) float64 { return ifPositive(x, 0, 1) }).
	vanishing(func(o Order) bool { return o[0] > 1 || o[1] > 1 }).selecting()

func ifPositive(x, then, otherwise float64) float64 {
	if x > 0 {
		return then
	}
	return otherwise
}

// LeakyReLU returns the function that is x above zero and slope·x elsewhere.
func LeakyReLU(slope float64) *Function {
	return unary("LeakyReLU", func(x float64) float64 {
		if x > 0 || slope == 0 {
			return max(x, 0)
		}
		return slope * x
	}, leakySlope(slope), nil).selecting().withParams(slope)
}

// Clamp returns the function min(max(x, low), high), whose slope is 1 at both bounds.
// It keeps integers unless a bound has a fraction.
func Clamp(low, high float64) *Function {
	f := unary("Clamp", func(x float64) float64 { return min(max(x, low), high) }, func(x float64) float64 {
		if low <= x && x <= high {
			return 1
		}
		return 0
	}, nil).selecting().withParams(low, high)
	if low != math.Trunc(low) || high != math.Trunc(high) {
		return f
	}
	least, most := saturate(low), saturate(high)
	return f.onIntegers(func(x, _ int64) (int64, bool) { return min(max(x, least), most), true })
}

func saturate(x float64) int64 {
	if x >= 0x1p63 {
		return math.MaxInt64
	}
	return int64(max(x, -0x1p63))
}

func rounding(name string, round func(float64) float64) *Function {
	return unary(name, round, nil, nil).selecting().onIntegers(func(x, _ int64) (int64, bool) { return x, true })
}

func sign(x float64) float64 { return reflected(1, 1, x) }

func leakySlope(below float64) func(float64) float64 {
	return func(x float64) float64 {
		if x <= 0 {
			return below
		}
		return 1
	}
}

func shareOfLarger(x, y float64) float64 {
	switch {
	case x < y:
		return 0
	case x == y:
		return 0.5
	}
	return 1
}

func shareOfSmaller(x, y float64) float64 { return shareOfLarger(y, x) }
