package optim_test

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type curve = func(b []*tensor.Tensor, x *tensor.Tensor) *tensor.Tensor

func nistModels() map[string]curve {
	type T = *tensor.Tensor
	decay := func(height, rate, x T) T { return height.Mul(rate.Mul(x).Neg().Exp()) }
	bump := func(b []T, x T) T { return b[0].Mul(x.Sub(b[1]).Div(b[2]).Square().Neg().Exp()) }
	wave := func(period T, b []T, x T) T {
		angle := x.MulScalar(2 * math.Pi).Div(period)
		return b[0].Mul(angle.Cos()).Add(b[1].Mul(angle.Sin()))
	}
	polynomial := func(b []T, x T) T {
		sum := b[len(b)-1]
		for i := len(b) - 2; i >= 0; i-- {
			sum = sum.Mul(x).Add(b[i])
		}
		return sum
	}
	saturation := func(b []T, x T) T { return b[0].Sub(decay(b[0], b[1], x)) }
	chwirut := func(b []T, x T) T { return b[0].Mul(x).Neg().Exp().Div(polynomial(b[1:], x)) }
	gauss := func(b []T, x T) T { return decay(b[0], b[1], x).Add(bump(b[2:], x)).Add(bump(b[5:], x)) }
	lanczos := func(b []T, x T) T { return decay(b[0], b[1], x).Add(decay(b[2], b[3], x)).Add(decay(b[4], b[5], x)) }
	rational := func(b []T, x T) T {
		half := len(b)/2 + 1
		return polynomial(b[:half], x).Div(polynomial(b[half:], x).Mul(x).AddScalar(1))
	}
	logistic := func(b []T, x T) T { return b[1].Sub(b[2].Mul(x)).Exp().AddScalar(1) }
	return map[string]curve{
		"Misra1a": saturation, "BoxBOD": saturation, "Chwirut1": chwirut, "Chwirut2": chwirut,
		"Gauss1": gauss, "Gauss2": gauss, "Gauss3": gauss, "Lanczos1": lanczos, "Lanczos2": lanczos, "Lanczos3": lanczos,
		"Kirby2": rational, "Hahn1": rational, "Thurber": rational,
		"Bennett5": func(b []T, x T) T { return b[0].Mul(b[1].Add(x).Pow(b[2].Reciprocal().Neg())) },
		"DanWood":  func(b []T, x T) T { return b[0].Mul(x.Pow(b[1])) },
		"ENSO": func(b []T, x T) T {
			return b[0].Add(wave(tensor.Scalar(12.0), b[1:], x)).Add(wave(b[3], b[4:], x)).Add(wave(b[6], b[7:], x))
		},
		"Eckerle4": func(b []T, x T) T { return b[0].Div(b[1]).Mul(x.Sub(b[2]).Div(b[1]).Square().MulScalar(-0.5).Exp()) },
		"MGH09":    func(b []T, x T) T { return b[0].Mul(x.Add(b[1]).Mul(x)).Div(x.Add(b[2]).Mul(x).Add(b[3])) },
		"MGH10":    func(b []T, x T) T { return b[0].Mul(b[1].Div(x.Add(b[2])).Exp()) },
		"MGH17":    func(b []T, x T) T { return b[0].Add(decay(b[1], b[3], x)).Add(decay(b[2], b[4], x)) },
		"Misra1b":  func(b []T, x T) T { return b[0].Sub(b[0].Div(b[1].Mul(x).DivScalar(2).AddScalar(1).Square())) },
		"Misra1c":  func(b []T, x T) T { return b[0].Sub(b[0].Mul(b[1].Mul(x).MulScalar(2).AddScalar(1).Rsqrt())) },
		"Misra1d":  func(b []T, x T) T { return b[0].Mul(b[1]).Mul(x).Div(b[1].Mul(x).AddScalar(1)) },
		"Nelson":   func(b []T, x T) T { return b[0].Sub(decay(b[1].Mul(x.Select(1, 0)), b[2], x.Select(1, 1))) },
		"Rat42":    func(b []T, x T) T { return b[0].Div(logistic(b, x)) },
		"Rat43":    func(b []T, x T) T { return b[0].Div(logistic(b, x).Pow(b[3].Reciprocal())) },
		"Roszman1": func(b []T, x T) T { return b[0].Sub(b[1].Mul(x)).Sub(b[2].Div(x.Sub(b[3])).Atan().DivScalar(math.Pi)) },
	}
}

// readNIST returns a problem's rows of parameters (two starts, the value, its standard error) and of data.
func readNIST(t *testing.T, name string) (parameters, data *tensor.Tensor) {
	content, err := os.ReadFile(testenv.Shared(t, "data/nist/"+name+".dat"))
	require.NoError(t, err)
	var tables [2][][]float64
	const firstDataLine = 60
	for i, line := range strings.Split(string(content), "\n") {
		fields, table := strings.Fields(line), &tables[1]
		if i < firstDataLine && len(fields) == 6 && fields[1] == "=" && fields[0][0] == 'b' {
			fields, table = fields[2:], &tables[0]
		} else if i < firstDataLine || len(fields) == 0 {
			continue
		}
		row := make([]float64, len(fields))
		for j, field := range fields {
			row[j], err = strconv.ParseFloat(field, 64)
			require.NoError(t, err)
		}
		*table = append(*table, row)
	}
	parameters, err = tensor.New(tables[0])
	require.NoError(t, err)
	data, err = tensor.New(tables[1])
	require.NoError(t, err)
	return parameters, data
}

func TestLeastSquaresMeetsNISTsCertifiedValues(t *testing.T) {
	models := nistModels()
	require.Len(t, models, 27)
	for name, model := range models {
		t.Run(name, func(t *testing.T) {
			parameters, data := readNIST(t, name)
			y, x := data.Select(1, 0), data.Slice(1, 1, math.MaxInt, 1).Squeeze(1)
			if name == "Nelson" {
				y = y.Log()
			}
			column := func(i int) []float64 { return tensor.Values[float64](parameters.Select(1, i)) }
			for start := range 2 {
				fit, err := optim.LeastSquares(func(b *tensor.Tensor) *tensor.Tensor { return model(b.Unbind(0), x).Sub(y) }, parameters.Select(1, start))
				require.NoError(t, err)
				assert.True(t, fit.Converged, "start %d: %v", start+1, fit.Stop)
				assert.InEpsilonSlice(t, column(2), tensor.Values[float64](fit.Params), 1e-6, "start %d", start+1)
				if name != "Lanczos1" { // its residuals are rounding noise
					assert.InEpsilonSlice(t, column(3), tensor.Values[float64](fit.StdErr), 1e-4, "start %d", start+1)
				}
			}
		})
	}
}
