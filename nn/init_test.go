package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestInitialisersDrawTheirDistributions(t *testing.T) {
	const fanIn, fanOut, size = 20 * 6, 100 * 6, 100 * 20 * 6
	type distribution struct{ mean, std, low, high float64 }
	uniform := func(bound float64) distribution { return distribution{0, bound / math.Sqrt(3), -bound, bound} }
	normal := func(mean, std float64) distribution { return distribution{mean, std, math.Inf(-1), math.Inf(1)} }
	for name, c := range map[string]struct {
		init func(*nn.Parameter)
		want distribution
	}{
		"convolution": {func(p *nn.Parameter) { p.Set(nn.NewConv2D(40, 100, 3, nn.KernelWidth(2), nn.Groups(2)).Weight.Value()) }, uniform(1 / math.Sqrt(fanIn))},
		"transposed":  {func(p *nn.Parameter) { p.Set(nn.NewConvTranspose2D(100, 20, 3, nn.KernelWidth(2)).Weight.Value()) }, uniform(1 / math.Sqrt(fanIn))},
		"linear":      {func(p *nn.Parameter) { p.Set(nn.NewLinear(fanIn, 100).Weight.Value().Reshape(p.Shape()...)) }, uniform(1 / math.Sqrt(fanIn))},

		"constant":        {func(p *nn.Parameter) { nn.InitConstant(p, 3) }, distribution{3, 0, 3, 3}},
		"uniform":         {func(p *nn.Parameter) { nn.InitUniform(p, 1, 3) }, distribution{2, 1 / math.Sqrt(3), 1, 3}},
		"normal":          {func(p *nn.Parameter) { nn.InitNormal(p, 1, 3) }, normal(1, 3)},
		"xavier uniform":  {func(p *nn.Parameter) { nn.InitXavierUniform(p, 2) }, uniform(2 * math.Sqrt(6.0/(fanIn+fanOut)))},
		"xavier normal":   {func(p *nn.Parameter) { nn.InitXavierNormal(p, 1) }, normal(0, math.Sqrt(2.0/(fanIn+fanOut)))},
		"kaiming uniform": {func(p *nn.Parameter) { nn.InitKaimingUniform(p, nn.GainReLU, nn.FanIn) }, uniform(math.Sqrt(6.0 / fanIn))},
		"kaiming normal":  {func(p *nn.Parameter) { nn.InitKaimingNormal(p, nn.GainReLU, nn.FanOut) }, normal(0, math.Sqrt(2.0/fanOut))},

		// The moments are scipy.stats.truncnorm's.
		"truncated":  {func(p *nn.Parameter) { nn.InitTruncatedNormal(p, 1, 2, -3, 5) }, distribution{1, 1.759251, -3, 5}},
		"upper tail": {func(p *nn.Parameter) { nn.InitTruncatedNormal(p, 0, 1, 10, math.Inf(1)) }, distribution{10.098093, 0.097187, 10, math.Inf(1)}},
		"lower tail": {func(p *nn.Parameter) { nn.InitTruncatedNormal(p, 0, 1, math.Inf(-1), -10) }, distribution{-10.098093, 0.097187, math.Inf(-1), -10}},
	} {
		tensor.Seed(3)
		p := nn.NewParameter(tensor.Zeros(100, 20, 3, 2))
		c.init(p)
		assert.Equal(t, tensor.Float32, p.Value().DType())
		drawn := p.Value().Cast(tensor.Float64)
		assert.InDelta(t, c.want.mean, drawn.Mean().Item(), 4*c.want.std/math.Sqrt(size), name)
		assert.InDelta(t, c.want.std, drawn.Std().Item(), 0.04*c.want.std, name)
		assert.GreaterOrEqual(t, float32(drawn.Min().Item()), float32(c.want.low), name)
		assert.LessOrEqual(t, float32(drawn.Max().Item()), float32(c.want.high), name)
		if math.IsInf(c.want.high, 1) {
			assert.Greater(t, drawn.Max().Item(), c.want.mean+3*c.want.std, "%s has a tail", name)
		}
	}
}

func TestInitOrthogonal(t *testing.T) {
	tensor.Seed(4)
	for _, shape := range [][]int{{1, 1}, {67, 67}, {3, 7}, {7, 3}, {5, 2, 3}, {9, 2, 2}} {
		p := nn.NewParameter(tensor.Spec{DType: tensor.Float64}.Zeros(shape...))
		nn.InitOrthogonal(p, 2)
		m := p.Value().Reshape(shape[0], -1)
		if m.Dim(0) > m.Dim(1) {
			m = m.T()
		}
		assert.Less(t, m.MatMul(m.T()).Sub(tensor.Eye(m.Dim(0)).MulScalar(4)).Abs().Max().Item(), 1e-14, "%v", shape)
	}
	nn.InitOrthogonal(nn.NewParameter(tensor.Zeros(0, 3)), 1)
}

func TestDropoutKeepsTheMean(t *testing.T) {
	tensor.Seed(5)
	dropout, ones := nn.NewDropout(0.75), tensor.Ones(10000)
	y, byInput, _, err := trainOnce(dropout, ones, nil)
	assert.NoError(t, err)
	assert.Equal(t, values(y), values(byInput))
	assert.Equal(t, 10000.0, y.EqScalar(0).Sum().Add(y.EqScalar(4).Sum()).Item())
	assert.InDelta(t, 1, y.Mean().Item(), 4*math.Sqrt(3.0/10000))

	y, err = nn.Predict(dropout, ones)
	assert.NoError(t, err)
	assert.Equal(t, values(ones), values(y))
}
