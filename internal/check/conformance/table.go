// Package conformance is the table of all operations, and the suite that runs it on a backend.
//
// A row declares an operation's samples and its outside truth. The suite derives from it the tests
// of values, gradients, second derivatives, dtypes, strides, recycling and backends.
package conformance

import (
	"hash/fnv"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// T is short for a tensor, to keep rows on one line.
type T = *tensor.Tensor

// Row is one operation on one set of samples.
type Row struct {
	Name   string
	Inputs []Input
	Apply  func(x ...T) T
	// Torch is the same in Python, in the inputs x, y and z and the modules torch and F. It is empty
	// only where PyTorch lacks the operation or its gradient, and other tests hold the outside truth.
	Torch string
}

// Input says how to draw a sample.
type Input struct {
	Shape     []int
	Low, High float64
	DType     tensor.DType // for an index or a mask; floats take the dtype under test
}

// Between is an input of floats that are uniform in a range.
func Between(low, high float64, shape ...int) Input { return Input{Shape: shape, Low: low, High: high} }

// Reals is an input of floats on both sides of zero.
func Reals(shape ...int) Input { return Between(-2, 2, shape...) }

// Indices is an input of Int64 in [0, size).
func Indices(size int, shape ...int) Input { return Input{shape, 0, float64(size), tensor.Int64} }

// Mask is an input of bools.
func Mask(shape ...int) Input { return Input{shape, 0, 2, tensor.Bool} }

var table []Row

// Rows returns the table.
func Rows() []Row { return table }

// Add adds a row.
func Add(name, torch string, apply func(x ...T) T, inputs ...Input) {
	if slices.ContainsFunc(table, func(r Row) bool { return r.Name == name }) {
		panic("conformance: two rows are named " + name)
	}
	table = append(table, Row{name, inputs, apply, torch})
}

// Of adds a row for an operation on one tensor.
func Of(name, torch string, f func(x T) T, input Input) {
	Add(name, torch, func(x ...T) T { return f(x[0]) }, input)
}

// Unary adds an elementwise function on a domain, for a matrix, at rank 0, and for an empty tensor.
func Unary(name, torch string, f func(x T) T, low, high float64) {
	Of(name, torch, f, Between(low, high, 2, 3))
	Of(name+"/rank0", torch, f, Between(low, high))
	Of(name+"/empty", torch, f, Between(low, high, 2, 0))
}

// Binary adds an elementwise function of two arguments, each with its domain, under broadcasting.
func Binary(name, torch string, f func(x, y T) T, first, second [2]float64) {
	for suffix, shapes := range map[string][2][]int{"": {{2, 2}, {2, 2}}, "/broadcast": {{2, 1}, {3}}, "/rank0": {{}, {2}}, "/empty": {{0, 2}, {1}}} {
		Add(name+suffix, torch, func(x ...T) T { return f(x[0], x[1]) },
			Between(first[0], first[1], shapes[0]...), Between(second[0], second[1], shapes[1]...))
	}
}

// Samples draws the row's inputs. Floats are exact in float32, and the same on every call.
func (r Row) Samples(spec tensor.Spec) []T {
	name := fnv.New64()
	_, _ = name.Write([]byte(r.Name))
	samples := make([]T, len(r.Inputs))
	for i, input := range r.Inputs {
		size, _ := raw.Count(input.Shape)
		key, values := random.Key(name.Sum64()).Child(uint64(i)), make([]float32, size)
		for j := range values {
			values[j] = float32(input.Low + (input.High-input.Low)*key.Uniform(uint64(j), 20))
		}
		sample, own := tensor.FromSlice(values).Reshape(input.Shape...), spec
		if input.DType != 0 {
			sample, own.DType = sample.Floor(), input.DType
		}
		samples[i] = sample.To(own)
	}
	return samples
}

// Strided returns x's elements in a view with an offset, gaps, and its dims reversed in memory.
func Strided(x T) T {
	reversed := make([]int, x.Rank())
	for i := range reversed {
		reversed[i] = x.Rank() - 1 - i
	}
	flipped := x.Permute(reversed...)
	return tensor.Stack(-1, x.Spec().Zeros(flipped.Shape()...), flipped).Select(-1, 1).Permute(reversed...)
}
