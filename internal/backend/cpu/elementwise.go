package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func init() {
	kernel.Register(Backend, func(k kernel.Map, a kernel.Args) bool {
		return runFunction(k.Func, k.Order, false, a.Out[0], a.In[:k.Func.Arity])
	})
	kernel.Register(Backend, func(k kernel.Chain, a kernel.Args) bool {
		return runFunction(k.Func, k.Order, true, a.Out[0], a.In[:k.Func.Arity+1])
	})
}

// byDType holds the form of a formula for each dtype that has one.
type byDType [raw.Float64 + 1]func(formula, block)

var (
	mapScalars = byDType{
		raw.Bool: mapBools, raw.Uint8: mapIntegers[uint8], raw.Int8: mapIntegers[int8], raw.Int16: mapIntegers[int16],
		raw.Int32: mapIntegers[int32], raw.Int64: mapIntegers[int64], raw.Float32: mapFloats[float32], raw.Float64: mapFloats[float64],
	}
	chainScalars = byDType{raw.Float32: chainFloats[float32], raw.Float64: chainFloats[float64]}
)

// runFunction runs the tuned kernel of a function or derivative if there is one, and else its scalar kernel.
func runFunction(function *scalar.Function, order scalar.Order, chained bool, out *raw.Tensor, in []*raw.Tensor) bool {
	dtype, widens := computeType(out.DType()), raw.IsHalf(out.DType())
	operands := [maxOperands]*raw.Tensor{out}
	count := 1 + copy(operands[1:], in)
	if t := findTuned(function, order, chained, dtype); t != nil {
		f := formula{function: function, tuned: t, widens: widens}
		switch dtype {
		case raw.Float32:
			runTuned(t.single, f, applySingle, operands[:count])
		case raw.Float64:
			runTuned(t.double, f, applyDouble, operands[:count])
		default:
			panic(notSingleOrDouble(out))
		}
		return true
	}
	f, grain := formula{apply: mapScalars[dtype], function: function, widens: widens}, vectorGrain
	if chained {
		f.apply = chainScalars[dtype]
	}
	if f.apply == nil {
		return false
	}
	if dtype.IsFloat() {
		f.kernel, grain = function.Kernel(order), scalarGrain
	}
	runSweep(f, grain, operands[:count]...)
	return true
}

// runTuned calls a routine directly where the operands are small, and either row-major or single
// numbers. Otherwise it sweeps.
func runTuned[F vec.Float](r routine[F], f formula, apply func(formula, block), operands []*raw.Tensor) {
	n, numbers := operands[0].Size(), 0
	direct := n <= f.tuned.grain && !f.widens
	for _, t := range operands {
		if t.Size() != n || !t.Contiguous() {
			numbers++
			direct = direct && n <= tileSize && t.Span() == 1
		}
	}
	if !direct {
		f.apply = apply
		runSweep(f, f.tuned.grain, operands...)
		return
	}
	var room []F
	if numbers > 0 {
		room = pool.Slice[F](numbers * n)
	}
	var data [4][]F
	for i, t := range operands {
		if data[i] = view[F](t.Bytes()); len(data[i]) < n {
			numbers--
			value := float64(data[i][0])
			data[i] = room[numbers*n:][:n]
			vec.Fill(data[i], value)
		}
	}
	r(f.function, data[0], data[1], data[2], data[3])
	if room != nil {
		pool.Release(room)
	}
}

func applySingle(f formula, b block) {
	f.tuned.single(f.function, view[float32](b[0]), view[float32](b[1]), view[float32](b[2]), view[float32](b[3]))
}

func applyDouble(f formula, b block) {
	f.tuned.double(f.function, view[float64](b[0]), view[float64](b[1]), view[float64](b[2]), view[float64](b[3]))
}

// argumentAt returns an element of an argument, or zero beyond the function's arity.
func argumentAt[N, E raw.Number](argument []E, i int) N {
	if i < len(argument) {
		return N(argument[i])
	}
	return 0
}

func mapFloats[F vec.Float](f formula, b block) {
	dst, x, y, z := view[F](b[0]), view[F](b[1]), view[F](b[2]), view[F](b[3])
	for i := range dst {
		dst[i] = F(f.kernel(float64(x[i]), argumentAt[float64](y, i), argumentAt[float64](z, i)))
	}
}

func chainFloats[F vec.Float](f formula, b block) {
	dst, grad, x, y, z := view[F](b[0]), view[F](b[1]), view[F](b[2]), view[F](b[3]), view[F](b[4])
	for i := range dst {
		product := 0.0
		if grad[i] != 0 {
			if slope := f.kernel(float64(x[i]), argumentAt[float64](y, i), argumentAt[float64](z, i)); slope != 0 || !f.function.Selects {
				product = float64(grad[i]) * slope
			}
		}
		dst[i] = F(product)
	}
}

type integer interface {
	uint8 | int8 | int16 | int32 | int64
}

// element lists the types of Bool, as uint8, and of all other dtypes but the half floats.
type element interface{ integer | vec.Float }

func mapIntegers[I integer](f formula, b block) {
	dst, x, y := view[I](b[0]), view[I](b[1]), view[I](b[2])
	for i := range dst {
		v, _ := f.function.Integer(int64(x[i]), argumentAt[int64](y, i))
		dst[i] = I(v)
	}
}

func mapBools(f formula, b block) {
	dst := view[bool](b[0])
	for i := range dst {
		v, _ := f.function.Integer(int64(b[1][i]), argumentAt[int64](b[2], i))
		dst[i] = v != 0
	}
}
