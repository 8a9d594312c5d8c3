package operators

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

var signals = table{
	"HannWindow": cosineWindow(0.5, -0.5), "HammingWindow": cosineWindow(25.0/46, -21.0/46), "BlackmanWindow": cosineWindow(0.42, -0.5, 0.08),
	"MelWeightMatrix": {"bands! dft_length! sample_rate! low! high!", melWeights},
	"DFT":             {"x dft_length?! axis?!", dft},
	"STFT": {"signal step! window?= length?!", func(n *Node) Func {
		oneSided := n.Flag("onesided", 1)
		return one(func(in []T) T {
			signal, step, window := in[0], IntOr(in[1], 0), in[2]
			if signal.Rank() == 2 {
				signal = signal.Unsqueeze(2)
			}
			requireRank("signal", signal, 3)
			length := IntOr(in[3], pick(window == nil, signal, window).Dim(pick(window == nil, 1, 0)))
			Require(step > 0 && length > 0 && length <= signal.Dim(1), "frames of %d at steps of %d do not fit the signal", length, step)
			count := (signal.Dim(1)-length)/step + 1
			frames := wrap(ops.Rearrange(op, unwrap(signal), 1, product([]int{count, length}), func(i int) int { return i/length*step + i%length }))
			frames = frames.Reshape(signal.Dim(0), count, length, signal.Dim(2))
			if requireShape("window", window, length); window != nil {
				frames = frames.Mul(window.Unsqueeze(1))
			}
			return fourier(frames, -1).Narrow(2, 0, pick(oneSided, length/2+1, length)).Cast(signal.DType())
		})
	}},
}

func cosineWindow(terms ...float64) row {
	return row{"size!", func(n *Node) Func {
		periodic, dtype := n.Flag("periodic", 1), n.dtype("output_datatype", tensor.Float32)
		return one(func(in []T) T {
			window := make([]float64, reserve(IntOr(in[0], 0)))
			period := float64(max(len(window)-pick(periodic, 0, 1), 1))
			for i := range window {
				for k, term := range terms {
					window[i] += term * math.Cos(2*math.Pi*float64(k*i)/period)
				}
			}
			return load(in[0], window).Cast(dtype)
		})
	}}
}

func melWeights(n *Node) Func {
	dtype := n.dtype("output_datatype", tensor.Float32)
	return one(func(in []T) T {
		bands, length, rate := IntOr(in[0], 0), IntOr(in[1], 0), in[2].Item()
		mel := func(hertz T) float64 { return 2595 * math.Log10(1+hertz.Item()/700) }
		low, high := mel(in[3]), mel(in[4])
		corner := func(i int) float64 {
			hertz := 700 * (math.Pow(10, (low+float64(i)*(high-low)/float64(bands+2))/2595) - 1)
			return math.Floor(float64(length+1) * hertz / rate)
		}
		weights := make([]float64, reserve(length/2+1, bands))
		for i := range weights {
			bin, band := float64(i/bands), i%bands
			switch left, top, right := corner(band), corner(band+1), corner(band+2); {
			case bin == top:
				weights[i] = 1
			case bin > left && bin < top:
				weights[i] = (bin - left) / (top - left)
			case bin > top && bin < right:
				weights[i] = (right - bin) / (right - top)
			}
		}
		return load(in[0], weights, length/2+1, bands).Cast(dtype)
	})
}

func dft(n *Node) Func {
	inverse, oneSided, usualAxis := n.Flag("inverse", 0), n.Flag("onesided", 0), pick(n.Opset < 20, 1, -2)
	return one(func(in []T) T {
		rank := in[0].Rank()
		axis := Axis(IntOr(in[2], usualAxis), rank)
		Require(axis < rank-1, "the last axis holds the real and imaginary parts")
		x, last := moveAxis(in[0], axis, rank-2), rank-2
		length := IntOr(in[1], pick(inverse && oneSided, 2*(x.Dim(last)-1), x.Dim(last)))
		Require(length > 0, "the length must be positive")
		resized := func(x T, length int) T { return padAxis(x, last, 0, length-x.Dim(last), 0, nil) }
		var y T
		switch {
		case inverse && oneSided: // each frequency that stands for two counts twice, and the real part is the signal
			counts := make([]float32, reserve(length/2+1))
			for i := range counts {
				counts[i] = pick[float32](i == 0 || 2*i == length, 1, 2)
			}
			y = fourier(resized(resized(x, len(counts)).Mul(load(x, counts, len(counts), 1)), length), 1).Narrow(-1, 0, 1)
		case inverse:
			y = fourier(resized(x, length), 1)
		default:
			y = fourier(resized(x, length), -1).Narrow(last, 0, pick(oneSided, length/2+1, length))
		}
		return moveAxis(scaled(y, pick(inverse, 1/float64(length), 1)), last, axis).Cast(in[0].DType())
	})
}

// fourier returns the unscaled Float64 transform [..., n, 2] of x [..., n, 1 or 2], with a sign in the exponent.
// A short length is one matrix product, and a long one is two factors with turns between them.
func fourier(x T, sign float64) T {
	const short = 64
	Require(x.Dim(-1) == 1 || x.Dim(-1) == 2, "the last axis must have size 1 or 2")
	n, parts, lead := x.Dim(-2), x.Dim(-1), x.Shape()[:x.Rank()-2]
	x = x.Cast(tensor.Float64).Reshape(product(lead), n, parts)
	turns := func(rows, columns int) (cos, sin T) {
		angles := counting(x, rows, 0, 2).Mul(counting(x, columns, 1, 2)).ModScalar(float64(n)).Cast(tensor.Float64).MulScalar(sign * 2 * math.Pi / float64(n))
		return angles.Cos(), angles.Sin()
	}
	rows := int(math.Sqrt(float64(n)))
	for n%rows != 0 {
		rows--
	}
	if n <= short || rows == 1 {
		cos, sin := turns(n, n)
		matrix := tensor.Stack(1, tensor.Stack(2, cos, sin), tensor.Stack(2, sin.Neg(), cos)).Narrow(1, 0, parts)
		return asMatrix(x, 1).MatMul(asMatrix(matrix, 2)).Reshape(append(lead, n, 2)...)
	}
	y := fourier(x.Reshape(x.Dim(0), rows, n/rows, parts).Transpose(1, 2), sign).Transpose(1, 2)
	cos, sin := turns(rows, n/rows)
	re, im := y.Select(3, 0), y.Select(3, 1)
	y = tensor.Stack(3, re.Mul(cos).Sub(im.Mul(sin)), re.Mul(sin).Add(im.Mul(cos)))
	return fourier(y, sign).Transpose(1, 2).Reshape(append(lead, n, 2)...)
}
