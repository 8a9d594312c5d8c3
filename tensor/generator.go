package tensor

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Generator is a stream of random numbers that nothing else draws from. Give it to a constructor
// in a Spec. A nil Generator is the shared stream, which Seed restarts.
//
// It is safe for concurrent use, but only draws in a fixed order repeat, so give each goroutine its
// own. It is a Source for math/rand/v2, and a checkpoint can hold it.
type Generator ops.Generator

func (g *Generator) keys() *ops.Generator { return (*ops.Generator)(g) }

// NewGenerator returns a generator with the numbers that the shared stream has after Seed(seed).
func NewGenerator(seed uint64) *Generator {
	g := new(Generator)
	g.Seed(seed)
	return g
}

// stream refuses a pass's generator, which has no position of its own.
func (g *Generator) stream(op string) *random.Stream {
	if g == nil {
		return &registry.Default().Random
	}
	stream := g.keys().Stream()
	if stream == nil {
		panic(fault.New(op, "the generator is a pass's; to seed or save its numbers, give one from NewGenerator to Pass.WithGenerator"))
	}
	return stream
}

func (g *Generator) key() random.Key { return g.keys().Key(registry.Default().Host()) }

// Seed restarts the generator.
func (g *Generator) Seed(seed uint64) { g.stream("Seed").MoveTo(seed, 0) }

// Uint64 returns 64 random bits. They also serve as the seed of an unrelated generator.
func (g *Generator) Uint64() uint64 { return g.key().Word(0) }

// Float64 returns a number that is uniform in [0, 1).
func (g *Generator) Float64() float64 { return g.key().Uniform(0, 53) }

// IntN returns a number that is uniform in [0, n).
func (g *Generator) IntN(n int) int {
	if n <= 0 {
		panic(fault.New("IntN", "the range [0, %d) is empty", n))
	}
	return int(g.key().Below(0, uint64(n)))
}

// StateName returns "generator", the part of a checkpoint that holds the state.
func (*Generator) StateName() string { return "generator" }

// State returns "position": the seed and the number of draws from it, as two Int64s.
func (g *Generator) State() map[string]*Tensor {
	seed, drawn := g.stream("State").Position()
	return map[string]*Tensor{"position": FromSlice([]int64{int64(seed), int64(drawn)})}
}

// LoadState moves the generator to a saved position. On an error nothing has changed.
func (g *Generator) LoadState(state map[string]*Tensor) (err error) {
	const op = "LoadState"
	defer fault.Recover(&err)
	t := state["position"]
	if len(state) != 1 || t == nil || t.DType() != Int64 || !slices.Equal(t.Shape(), []int{2}) {
		return fault.New(op, `a generator's state must be "position" alone, as two int64s`)
	}
	position := Values[int64](t)
	g.stream(op).MoveTo(uint64(position[0]), uint64(position[1]))
	return nil
}
