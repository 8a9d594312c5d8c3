package scalar

// The constructors take the value, each first derivative, and one function for all orders above.
// A nil stands for zero everywhere; an order above a nil first derivative is zero too.

// unary defines f(x). higher(n, x) is the n-th derivative for n ≥ 2.
func unary(name string, value, slope func(x float64) float64, higher func(n int, x float64) float64) *Function {
	lift := func(f func(float64) float64) Kernel {
		if f == nil {
			return nil
		}
		return func(x, _, _ float64) float64 { return f(x) }
	}
	return define(name, lift(value), []Kernel{lift(slope)}, func(o Order) Kernel {
		if higher == nil {
			return nil
		}
		return func(x, _, _ float64) float64 { return higher(o[0], x) }
	})
}

// binary defines f(x, y). higher(i, j, x, y) is the derivative of order i in x and j in y, for i + j ≥ 2.
func binary(name string, value, dx, dy func(x, y float64) float64, higher func(i, j int, x, y float64) float64) *Function {
	lift := func(f func(x, y float64) float64) Kernel {
		if f == nil {
			return nil
		}
		return func(x, y, _ float64) float64 { return f(x, y) }
	}
	return define(name, lift(value), []Kernel{lift(dx), lift(dy)}, func(o Order) Kernel {
		if higher == nil {
			return nil
		}
		return func(x, y, _ float64) float64 { return higher(o[0], o[1], x, y) }
	})
}

// define is the general constructor: the function has one argument for each of the slopes.
func define(name string, value Kernel, slopes []Kernel, higher func(Order) Kernel) *Function {
	return &Function{Name: name, Arity: len(slopes), Kernel: func(o Order) Kernel {
		kernel := value
		for argument, n := range o {
			if n == 0 {
				continue
			}
			if argument >= len(slopes) || slopes[argument] == nil {
				return nil
			}
			kernel = slopes[argument]
		}
		switch {
		case o.Total() <= 1:
			return kernel
		case higher == nil:
			return nil
		}
		return higher(o)
	}}
}

// withParams records the constants that f was built from.
func (f *Function) withParams(params ...float64) *Function {
	copy(f.Params[:], params)
	return f
}

// onIntegers gives f its exact value on integers.
func (f *Function) onIntegers(value func(x, y int64) (int64, bool)) *Function {
	f.Integer = value
	return f
}

// selecting marks f as picking between branches.
func (f *Function) selecting() *Function {
	f.Selects = true
	return f
}

// vanishing declares the orders at which f's derivative is zero everywhere.
func (f *Function) vanishing(at func(Order) bool) *Function {
	kernel := f.Kernel
	f.Kernel = func(o Order) Kernel {
		if at(o) {
			return nil
		}
		return kernel(o)
	}
	return f
}
