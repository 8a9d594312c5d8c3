package scalar

import "math"

// Arithmetic. Integers wrap on overflow.
var (
	Add = binary("Add", func(x, y float64) float64 { return x + y }, constantSlope(1), constantSlope(1), nil).
		onIntegers(func(x, y int64) (int64, bool) { return x + y, true })
	Sub = binary("Sub", func(x, y float64) float64 { return x - y }, constantSlope(1), constantSlope(-1), nil).
		onIntegers(func(x, y int64) (int64, bool) { return x - y, true })
	Mul = binary("Mul",
		func(x, y float64) float64 { return x * y },
		func(_, y float64) float64 { return y },
		func(x, _ float64) float64 { return x },
		func(_, _ int, _, _ float64) float64 { return 1 }).
		vanishing(func(o Order) bool { return o[0] > 1 || o[1] > 1 }).
		onIntegers(func(x, y int64) (int64, bool) { return x * y, true })
	Div = binary("Div",
		func(x, y float64) float64 { return x / y },
		func(_, y float64) float64 { return 1 / y },
		divisorSlope, divDerivative).vanishing(linearInX)
	Neg = unary("Neg", func(x float64) float64 { return -x }, func(float64) float64 { return -1 }, nil).
		onIntegers(func(x, _ int64) (int64, bool) { return -x, true })
	Square = unary("Square",
		func(x float64) float64 { return x * x },
		func(x float64) float64 { return 2 * x },
		func(int, float64) float64 { return 2 }).
		vanishing(func(o Order) bool { return o[0] > 2 }).
		onIntegers(func(x, _ int64) (int64, bool) { return x * x, true })
	Reciprocal = unary("Reciprocal",
		func(x float64) float64 { return 1 / x },
		func(x float64) float64 { return -1 / x / x },
		func(n int, x float64) float64 { return divDerivative(0, n, 1, x) })
)

// Remainders. That of Fmod has the sign of the dividend, and that of Mod the sign of the divisor.
var (
	Fmod = remainder("Fmod", truncatedDivision).onIntegers(func(x, y int64) (int64, bool) {
		if y == 0 {
			return 0, false
		}
		return x % y, true
	})
	Mod = remainder("Mod", flooredDivision).onIntegers(func(x, y int64) (int64, bool) {
		if y == 0 {
			return 0, false
		}
		r := x % y
		if r != 0 && (r < 0) != (y < 0) {
			r += y
		}
		return r, true
	})
)

func constantSlope(slope float64) func(x, y float64) float64 {
	return func(_, _ float64) float64 { return slope }
}

func linearInX(o Order) bool { return o[0] > 1 }

func divisorSlope(x, y float64) float64 {
	q := x / y
	if x != 0 && math.Abs(q) < 0x1p-1022 {
		return divDerivative(0, 1, x, y) // A subnormal quotient has lost digits that the slope may have.
	}
	return -q / y
}

func divDerivative(i, j int, x, y float64) float64 {
	if i == 1 {
		x = 1
	}
	if y == 0 {
		return minusOneTo(j) * x / math.Pow(y, float64(j+1))
	}
	return wideFalling(-1, j).times(x).div(wideOf(y).pow(j + 1)).float()
}

func remainder(name string, divide func(x, y float64) (quotient, rest float64)) *Function {
	return binary(name,
		func(x, y float64) float64 { _, rest := divide(x, y); return rest },
		constantSlope(1),
		func(x, y float64) float64 { quotient, _ := divide(x, y); return -quotient },
		nil)
}

// truncatedDivision is exact in the rest, and in the quotient below 2^52.
func truncatedDivision(x, y float64) (quotient, rest float64) {
	quotient = math.Trunc(x / y)
	switch {
	case quotient == 0:
		return 0, x
	case !(math.Abs(quotient) < 0x1p52):
		return quotient, math.Mod(x, y)
	}
	rest = math.FMA(-quotient, y, x)
	if rest != 0 && (rest < 0) != (x < 0) { // x/y was rounded up to a whole number.
		quotient -= sign(quotient)
		rest = math.FMA(-quotient, y, x)
	}
	return quotient, math.Copysign(rest, x)
}

func flooredDivision(x, y float64) (quotient, rest float64) {
	quotient, rest = truncatedDivision(x, y)
	switch {
	case rest == 0:
		return quotient, math.Copysign(0, y)
	case (rest < 0) != (y < 0):
		return quotient - 1, rest + y
	}
	return quotient, rest
}
