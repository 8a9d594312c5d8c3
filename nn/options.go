package nn

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// Option configures a layer. A constructor refuses one that does not apply to it.
type Option struct {
	name  string
	apply func(*settings)
}

// settings holds every option's value, or its zero where the option was not given.
type settings struct {
	op                         string
	spec                       tensor.Spec
	noBias                     bool
	stride, padding, dilation  []int
	outputPadding, kernelWidth []int
	kernelDepth                []int
	samePadding                bool
	padMode                    tensor.PadMode
	groups                     int
	ceil, excludePadding       bool
	epsilon                    *float64
	noAffine, noStatistics     bool
	momentum                   float64
	alignCorners, antialias    bool
	sequenceSettings
}

// configure applies the options of the constructor op, which takes those named.
func configure(op string, opts []Option, takes ...string) settings {
	s := settings{op: op, groups: 1, momentum: 0.1}
	for _, o := range opts {
		if !slices.Contains(takes, o.name) {
			panic(refuse(op, nil, "the option %s does not apply; these do: %v", o.name, takes))
		}
		o.apply(&s)
	}
	return s
}

// WithSpec gives a layer's parameters a dtype, backend and device, and a generator for their first values.
func WithSpec(spec tensor.Spec) Option {
	return Option{"WithSpec", func(s *settings) { s.spec = spec }}
}

// NoBias leaves a layer's bias out.
func NoBias() Option { return Option{"NoBias", func(s *settings) { s.noBias = true }} }

// Epsilon sets what a normalisation adds to the variance before it takes the root.
func Epsilon(e float64) Option {
	return Option{"Epsilon", func(s *settings) {
		if s.epsilon = &e; !(e >= 0) || math.IsInf(e, 1) {
			panic(refuse(s.op, nil, "Epsilon must be finite and not negative, not %v", e))
		}
	}}
}

// epsilonOr returns the Epsilon given, or else the layer's default.
func (s settings) epsilonOr(fallback float64) float64 {
	if s.epsilon == nil {
		return fallback
	}
	return *s.epsilon
}

// NoAffine leaves out the learned scale and shift that follow a normalisation.
func NoAffine() Option { return Option{"NoAffine", func(s *settings) { s.noAffine = true }} }

// affine returns a normalisation's scale of ones and shift of zeros. NoAffine makes both nil, and NoBias the shift.
func (s settings) affine(shape ...int) (weight, bias *Parameter) {
	if s.noAffine {
		return nil, nil
	}
	if !s.noBias {
		bias = NewParameter(s.spec.Zeros(shape...))
	}
	return NewParameter(s.spec.Ones(shape...)), bias
}

// Stride sets how far a kernel moves: one number, or one for each of its dims.
func Stride(n ...int) Option { return Option{"Stride", func(s *settings) { s.stride = n }} }

// Padding sets how much is added on each side of the input: one number, or one for each of its dims.
func Padding(n ...int) Option {
	return Option{"Padding", func(s *settings) { s.padding, s.samePadding = n, false }}
}

// Dilation sets the spacing of a kernel's taps: one number, or one for each of its dims.
func Dilation(n ...int) Option { return Option{"Dilation", func(s *settings) { s.dilation = n }} }

// KernelWidth makes a kernel or a window oblong. The size that the constructor takes is then its height.
func KernelWidth(n int) Option {
	return Option{"KernelWidth", func(s *settings) { s.kernelWidth = []int{n} }}
}

// Groups splits a convolution's channels into groups that do not mix.
func Groups(n int) Option { return Option{"Groups", func(s *settings) { s.groups = n }} }

// pair returns a setting for height and width, neither of which may be below least. A layer with one
// dim works on images of height 1, where least is the value that changes nothing.
func (s settings) pair(dims int, name string, given []int, least int) [2]int {
	switch {
	case len(given) == 0:
		return [2]int{least, least}
	case len(given) > dims || slices.Min(given) < least:
		panic(refuse(s.op, nil, "%s takes %s of at least %d, not %v", name, [...]string{1: "one number", 2: "one or two numbers"}[dims], least, given))
	case dims == 1:
		return [2]int{least, given[0]}
	}
	return [2]int{given[0], given[len(given)-1]}
}

// kernelSize returns the height and width of a kernel or a window.
func (s settings) kernelSize(dims, size int) [2]int {
	return s.pair(dims, "the kernel size", append([]int{size}, s.kernelWidth...), 1)
}

// requirePositive refuses a size below 1.
func (s settings) requirePositive(name string, n int) {
	if n < 1 {
		panic(refuse(s.op, nil, "%s must be positive, not %d", name, n))
	}
}

// requireCounts refuses a negative number of features or channels.
func (s settings) requireCounts(in, out int) {
	if in < 0 || out < 0 {
		panic(refuse(s.op, nil, "the numbers of inputs and outputs must not be negative, and are %d and %d", in, out))
	}
}

// uniform returns a parameter drawn from ±1/√fanIn, PyTorch's default for weights and biases.
func (s settings) uniform(fanIn int, shape ...int) *Parameter {
	bound := 1 / math.Sqrt(float64(max(fanIn, 1)))
	return NewParameter(s.spec.Rand(shape...).MulScalar(2 * bound).SubScalar(bound))
}

// bias is uniform for a bias, or nil under NoBias.
func (s settings) bias(fanIn, size int) *Parameter {
	if s.noBias {
		return nil
	}
	return s.uniform(fanIn, size)
}
