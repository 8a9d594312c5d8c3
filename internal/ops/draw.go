package ops

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Generator hands out keys: those of its own stream, or those of a pass. A nil one stands for the
// shared stream of each backend. The public Generator is defined as this type.
type Generator struct {
	stream random.Stream
	pass   KeySource
}

// KeySource is a pass, as its generator sees it.
type KeySource interface {
	Key() random.Key
	// Traced returns any input of the trace that the pass is recording, or nil.
	Traced() *engine.Value
}

// GeneratorOf returns the generator that takes its keys from a pass.
func GeneratorOf(pass KeySource) *Generator { return &Generator{pass: pass} }

// Stream returns the generator's own stream, or nil if it is a pass's.
func (g *Generator) Stream() *random.Stream {
	if g.pass != nil {
		return nil
	}
	return &g.stream
}

// Key returns the next key for numbers that go to a place.
func (g *Generator) Key(place *raw.Place) random.Key {
	switch {
	case g == nil:
		return kernel.Of(place).Random.Next()
	case g.pass != nil:
		return g.pass.Key()
	}
	return g.stream.Next()
}

// Draw returns random numbers. The zero dtype is the distribution's default.
func Draw(op string, g *Generator, spec kernel.Random, place *raw.Place, dtype raw.DType, shape []int) value {
	dtype, err := spec.ResultType(dtype)
	if err == nil {
		_, err = raw.Count(shape)
	}
	if err != nil {
		panic(fault.With(fault.New(op, "%w", err), shape))
	}
	spec.Key = g.Key(place)
	if g != nil && g.pass != nil {
		// Only an operation on a traced value becomes a step, which a replay gives a new key.
		if traced := g.pass.Traced(); traced != nil && traced.Place() == place {
			return engine.ApplyConstant(drawOp{op, spec, dtype, append([]int{}, shape...)}, traced)
		}
	}
	out := engine.Allocate(op, place, dtype, shape...)
	kernel.Draw(spec, out)
	return engine.Wrap(out)
}

// DrawFor returns Float64 numbers, in a valid shape, for a computation on x. If x is a batch, each sample gets its own.
func DrawFor(op string, g *Generator, spec kernel.Random, x value, shape []int) value {
	if engine.Bare(x) {
		return Draw(op, g, spec, x.Place(), raw.Float64, shape)
	}
	spec.Key = g.Key(x.Place())
	return engine.ApplyConstant(drawOp{op, spec, raw.Float64, append([]int{}, shape...)}, x)
}

// drawOp makes no use of its input, but through it the levels see the operation.
type drawOp struct {
	name  string
	spec  kernel.Random
	dtype raw.DType
	shape []int
}

func (op drawOp) Name() string                 { return op.name }
func (op drawOp) Shape(out results, _ []value) { out.New(op.dtype, op.shape...) }
func (op drawOp) Run(out, _ tensors)           { kernel.Draw(op.spec, out[0]) }

// Batch draws once for the whole batch, so that each sample has numbers of its own.
func (op drawOp) Batch(s samples) []value {
	op.shape = append([]int{s.Size}, op.shape...)
	return engine.ApplyConstants(nil, op, s.In[0])
}

// Bernoulli returns 1 with each of the probabilities and otherwise 0, in their dtype.
func Bernoulli(g *Generator, probabilities value) value {
	const op = "Bernoulli"
	dtype := probabilities.DType()
	if !dtype.IsFloat() {
		panic(engine.Refuse(op, []value{probabilities}, "the probabilities must be floats, not %s", dtype))
	}
	p := Cast(probabilities.Constant(), raw.Float64)
	Check(op, p, func(host *raw.Tensor) {
		for _, v := range raw.Read[float64](host) {
			if math.IsNaN(v) || v < 0 || v > 1 {
				panic(fault.With(fault.New(op, "a probability must be in [0, 1], not %v", v), host.Shape()))
			}
		}
	})
	spec := kernel.Random{Distribution: kernel.Uniform, Key: g.Key(p.Place())}
	uniform := engine.ApplyConstant(drawOp{op, spec, raw.Float64, p.Shape()}, p)
	return Cast(Compare(op, kernel.Less, uniform, p), dtype)
}
