package nn

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// The gains that make up for an activation's effect on the variance. Without an activation it is 1,
// and for a LeakyReLU √(2/(1 + slope²)).
const (
	GainReLU = math.Sqrt2
	GainTanh = 5.0 / 3
)

// Fan chooses the direction in which a Kaiming initialiser keeps the variance.
type Fan uint8

// FanIn keeps the variance of the activations, and FanOut that of the gradients.
const (
	FanIn Fan = iota
	FanOut
)

// Initializer draws new values for parameters from a generator. A nil one is the shared stream,
// for which functions such as InitNormal are short.
type Initializer struct {
	Generator *tensor.Generator

	_ struct{} // fields must be named, so that more can be added
}

// drawing returns the Spec in which a parameter's values are drawn, after checking the numbers given.
func (i Initializer) drawing(op string, p *Parameter, numbers ...float64) tensor.Spec {
	for _, v := range numbers {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			panic(refuse(op, nil, "the arguments must be finite, not %v", v))
		}
	}
	spec := wrap(engine.Wrap(p.variable().Layout())).Spec()
	spec.DType, spec.Generator = tensor.Float64, i.Generator
	return spec
}

// InitConstant sets every element of a parameter to v.
func InitConstant(p *Parameter, v float64) {
	p.Set(Initializer{}.drawing("InitConstant", p).Full(v, p.Shape()...))
}

// Uniform draws a parameter uniformly between two bounds.
func (i Initializer) Uniform(p *Parameter, low, high float64) {
	const op = "InitUniform"
	spec := i.drawing(op, p, low, high)
	if low > high {
		panic(refuse(op, nil, "the low bound %v is above the high one, %v", low, high))
	}
	p.Set(spec.Rand(p.Shape()...).MulScalar(high - low).AddScalar(low))
}

// Normal draws a parameter from a normal distribution.
func (i Initializer) Normal(p *Parameter, mean, std float64) {
	const op = "InitNormal"
	spec := i.drawing(op, p, mean, std)
	if std < 0 {
		panic(refuse(op, nil, "the deviation must not be negative, and is %v", std))
	}
	p.Set(spec.Randn(p.Shape()...).MulScalar(std).AddScalar(mean))
}

// TruncatedNormal draws a parameter from the part of a normal distribution between two bounds.
// These are values, not numbers of deviations, and may be infinite.
func (i Initializer) TruncatedNormal(p *Parameter, mean, std, low, high float64) {
	const op = "InitTruncatedNormal"
	spec := i.drawing(op, p, mean, std)
	if !(std > 0 && low < high) {
		panic(refuse(op, nil, "the deviation %v must be positive, and the low bound %v below the high one, %v", std, low, high))
	}
	if low > mean { // the distribution function keeps its digits only in the lower tail
		std = -std
	}
	normalCDF := scalar.Ndtr.Kernel(scalar.Order{})
	a, b := normalCDF((low-mean)/std, 0, 0), normalCDF((high-mean)/std, 0, 0)
	if max(a, b) < 1e-290 {
		panic(refuse(op, nil, "[%v, %v] is too many deviations from the mean %v", low, high, mean))
	}
	quantiles := spec.Rand(p.Shape()...).MulScalar(b-a).AddScalar(a).Clamp(math.SmallestNonzeroFloat64, 1-0x1p-53)
	p.Set(wrap(ops.Map(scalar.Ndtri, unwrap(quantiles))).MulScalar(std).AddScalar(mean).Clamp(low, high))
}

// fans returns how many inputs reach each output of a weight [out, in, ...], and the reverse.
// The gain, which all their users take, is checked too.
func fans(op string, p *Parameter, gain float64) (in, out float64) {
	shape := p.Shape()
	if len(shape) < 2 {
		panic(refuse(op, nil, "a weight needs at least two dims, and the shape is %v", shape))
	}
	if !(gain >= 0) || math.IsInf(gain, 1) {
		panic(refuse(op, nil, "the gain must be finite and not negative, not %v", gain))
	}
	taps := 1
	for _, n := range shape[2:] {
		taps *= n
	}
	return float64(max(shape[1]*taps, 1)), float64(max(shape[0]*taps, 1))
}

func xavierStd(op string, p *Parameter, gain float64) float64 {
	in, out := fans(op, p, gain)
	return gain * math.Sqrt(2/(in+out))
}

func kaimingStd(op string, p *Parameter, gain float64, fan Fan) float64 {
	in, out := fans(op, p, gain)
	if fan > FanOut {
		panic(refuse(op, nil, "the fan must be FanIn or FanOut"))
	}
	return gain / math.Sqrt([...]float64{FanIn: in, FanOut: out}[fan])
}

func (i Initializer) uniformWithStd(p *Parameter, std float64) {
	i.Uniform(p, -math.Sqrt(3)*std, math.Sqrt(3)*std)
}

// XavierUniform draws a weight uniformly, with the variance gain²·2/(fan in + fan out) of Glorot and Bengio (2010).
func (i Initializer) XavierUniform(p *Parameter, gain float64) {
	i.uniformWithStd(p, xavierStd("InitXavierUniform", p, gain))
}

// XavierNormal is XavierUniform with a normal distribution.
func (i Initializer) XavierNormal(p *Parameter, gain float64) {
	i.Normal(p, 0, xavierStd("InitXavierNormal", p, gain))
}

// KaimingUniform draws a weight uniformly, with the variance gain²/fan of He, Zhang, Ren and Sun (2015).
func (i Initializer) KaimingUniform(p *Parameter, gain float64, fan Fan) {
	i.uniformWithStd(p, kaimingStd("InitKaimingUniform", p, gain, fan))
}

// KaimingNormal is KaimingUniform with a normal distribution.
func (i Initializer) KaimingNormal(p *Parameter, gain float64, fan Fan) {
	i.Normal(p, 0, kaimingStd("InitKaimingNormal", p, gain, fan))
}

// Orthogonal draws a weight, seen as a matrix with a row for each output, whose rows are
// orthogonal and of length gain; or its columns, if they are fewer (Saxe, McClelland and Ganguli, 2014).
func (i Initializer) Orthogonal(p *Parameter, gain float64) {
	const op = "InitOrthogonal"
	fans(op, p, gain)
	shape, size := p.Shape(), p.variable().Layout().Size()
	if size == 0 {
		return
	}
	rows, columns := shape[0], size/shape[0]
	// The second round removes what rounding left of the first.
	q := orthonormalRows(orthonormalRows(i.drawing(op, p).Randn(min(rows, columns), max(rows, columns))))
	if rows > columns {
		q = q.T()
	}
	p.Set(q.MulScalar(gain).Reshape(shape...))
}

// orthonormalRows is Gram-Schmidt by halves, so that matrix products do the work.
func orthonormalRows(m *tensor.Tensor) *tensor.Tensor {
	rows := m.Dim(0)
	if rows == 1 {
		return m.Div(m.Square().Sum().Sqrt())
	}
	done, rest := orthonormalRows(m.Narrow(0, 0, rows/2)), m.Narrow(0, rows/2, rows-rows/2)
	return tensor.Concat(0, done, orthonormalRows(rest.Sub(rest.MatMul(done.T()).MatMul(done))))
}
