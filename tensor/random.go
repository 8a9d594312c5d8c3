package tensor

import (
	"cmp"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

func (s Spec) draw(op string, spec kernel.Random, shape []int) *Tensor {
	return wrap(ops.Draw(op, s.Generator.keys(), spec, s.place(op), s.DType, shape))
}

// Rand returns floats that are uniform in [0, 1).
func (s Spec) Rand(shape ...int) *Tensor {
	return s.draw("Random", kernel.Random{Distribution: kernel.Uniform}, shape)
}

// Randn returns standard normal floats.
func (s Spec) Randn(shape ...int) *Tensor {
	return s.draw("RandomNormal", kernel.Random{Distribution: kernel.Normal}, shape)
}

// RandInt returns whole numbers that are uniform in [low, high). The default dtype is Int64.
func (s Spec) RandInt(low, high int64, shape ...int) *Tensor {
	return s.draw("RandomInt", kernel.Random{Distribution: kernel.Integer, Low: low, High: high}, shape)
}

// RandPerm returns 0 to n-1 in random order. The default dtype is Int64.
func (s Spec) RandPerm(n int) *Tensor {
	const op = "RandPerm"
	if n < 0 {
		panic(fault.New(op, "the count must not be negative, and is %d", n))
	}
	dtype, err := kernel.Random{Distribution: kernel.Integer, High: int64(cmp.Or(n, 1))}.ResultType(s.DType)
	if err != nil {
		panic(fault.New(op, "%w", err))
	}
	out, order := engine.Allocate(op, s.place(op), dtype, n), pool.Make[int64](op, n)
	key := s.Generator.keys().Key(out.Place())
	for i := range order {
		j := key.Below(uint64(i), uint64(i)+1)
		order[i] = order[j]
		order[j] = int64(i)
	}
	kernel.Load(out, func(host *raw.Tensor) { raw.Write(host, order) })
	return wrap(engine.Wrap(out))
}

// Rand returns Float32 numbers that are uniform in [0, 1).
func Rand(shape ...int) *Tensor { return Spec{}.Rand(shape...) }

// Randn returns standard normal Float32 numbers.
func Randn(shape ...int) *Tensor { return Spec{}.Randn(shape...) }

// RandInt returns Int64 numbers that are uniform in [low, high).
func RandInt(low, high int64, shape ...int) *Tensor { return Spec{}.RandInt(low, high, shape...) }

// RandPerm returns 0 to n-1 in random order, as Int64.
func RandPerm(n int) *Tensor { return Spec{}.RandPerm(n) }

// Bernoulli returns 1 with each of the probabilities and otherwise 0, in their shape and dtype.
// The result has no derivative. A nil generator is the shared stream.
func Bernoulli(g *Generator, probabilities *Tensor) *Tensor {
	return wrap(ops.Bernoulli(g.keys(), probabilities.value()))
}

// Multinomial draws count positions from each row of the weights [..., n], and returns them as
// Int64 [..., count]. A position's chance is in proportion to its weight, so the weights need not add
// up to 1. Without replacement none is drawn twice. A nil generator is the shared stream.
func Multinomial(g *Generator, weights *Tensor, count int, replacement bool) *Tensor {
	return wrap(ops.Multinomial(g.keys(), weights.value(), count, replacement))
}

// Seed restarts the shared random numbers: those of the constructors, of initial weights and of dropout.
// A program that never seeds behaves as if it had called Seed(0).
func Seed(seed uint64) { backends.Seed(seed) }
