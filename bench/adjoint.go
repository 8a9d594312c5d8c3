package main

import (
	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// A call does a workload once and returns its results.
type call func() []*tensor.Tensor

// A lossFunc is what a training step minimises.
type lossFunc = func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor

func one(result *tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{result} }

// prepare returns Adjoint's side of a row, and the inputs from which a peer starts.
func prepare(r row) (call, map[string]*tensor.Tensor) {
	tensor.Seed(1)
	x := r.x.draw()
	inputs := map[string]*tensor.Tensor{"x": x}
	var y *tensor.Tensor
	if r.y.shape != nil {
		y = r.y.draw()
		inputs["y"] = y
	}
	switch r.job.Kind {
	case protocol.MatMul:
		if r.job.TransposeX {
			x = x.T()
		}
		if r.job.TransposeY {
			y = y.T()
		}
		return func() []*tensor.Tensor { return one(x.MatMul(y)) }, inputs
	case protocol.Elementwise:
		f := function(r.job.Function, y)
		return func() []*tensor.Tensor { return one(f(x)) }, inputs
	case protocol.Gradient:
		f := function(r.job.Function, y)
		sum := func(xs ...*tensor.Tensor) *tensor.Tensor { return f(xs[0]).Sum() }
		return func() []*tensor.Tensor {
			_, grads := autodiff.ValueAndGrad(sum, x)
			return grads
		}, inputs
	case protocol.Schools:
		mu, logTau := tensor.Full(4), tensor.Full(1)
		standardErrors := input{tensor.Float32, r.y.shape, 9, 18}.draw()
		inputs["mu"], inputs["log_tau"], inputs["errors"] = mu, logTau, standardErrors
		return calling(r.job, schools(y, standardErrors), mu, logTau, x), inputs
	}
	model := newModel(r.job)
	state := nn.State(model)
	for name, t := range state {
		inputs["model."+name] = t
	}
	if r.ownStruct {
		model = newPerceptron(model.(nn.Sequential))
	}
	switch r.job.Kind {
	case protocol.Layer:
		return runLayer(model, x, y), inputs
	case protocol.ResNet:
		if r.job.Compiled {
			model = nn.Compile(model)
		}
		return func() []*tensor.Tensor { return one(must(nn.Predict(model, x))) }, inputs
	case protocol.PerSample:
		first, second := transposed(state["0.weight"]), transposed(state["2.weight"])
		return calling(r.job, perSampleGradients, x, y, first, state["0.bias"], second, state["2.bias"]), inputs
	case protocol.BurgersReverse, protocol.BurgersForward:
		return training(r.job, model, burgers(model, r.job.Kind), x), inputs
	}
	return training(r.job, model, supervised(model, y.DType()), x, y), inputs
}

// transposed returns a matrix's transpose as a copy, where T gives a view.
func transposed(matrix *tensor.Tensor) *tensor.Tensor {
	return tensor.FromSlice(tensor.Values[float32](matrix.T()), matrix.Dim(1), matrix.Dim(0))
}

func calling(job protocol.Job, f autodiff.Program, args ...*tensor.Tensor) call {
	if job.Compiled {
		f = autodiff.Compile(f)
	}
	return func() []*tensor.Tensor { return f(args...) }
}

func supervised(model nn.Module, targets tensor.DType) lossFunc {
	criterion := nn.MSE
	if targets == tensor.Int64 {
		criterion = nn.CrossEntropy
	}
	return func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
		return criterion(model.Forward(p, batch[0]), batch[1])
	}
}

func training(job protocol.Job, model nn.Module, loss lossFunc, batch ...*tensor.Tensor) call {
	var opts []optim.Option
	if job.Mixed {
		opts = append(opts, optim.MixedPrecision(tensor.BFloat16))
	}
	optimizer := optim.NewAdam(nn.Parameters(model), protocol.Rate, opts...)
	if job.Compiled {
		step := optim.Compile(optimizer, loss)
		return func() []*tensor.Tensor { return one(must(step(batch...))) }
	}
	onBatch := func(p *nn.Pass) *tensor.Tensor { return loss(p, batch...) }
	return func() []*tensor.Tensor { return one(must(optimizer.Step(onBatch))) }
}

// must is for workloads, which fail only if the benchmark or the library has a bug.
func must(t *tensor.Tensor, err error) *tensor.Tensor {
	if err != nil {
		panic(err)
	}
	return t
}

// function returns the named function of x. Those of two operands take y as the other.
func function(name string, y *tensor.Tensor) autodiff.Func {
	return map[string]autodiff.Func{
		"add":      func(x *tensor.Tensor) *tensor.Tensor { return x.Add(y) },
		"bfloat16": castTo(tensor.BFloat16),
		"digamma":  special.Digamma,
		"erf":      special.Erf,
		"erfinv":   special.Erfinv,
		"exp":      (*tensor.Tensor).Exp,
		"expm1":    special.Expm1,
		"float16":  castTo(tensor.Float16),
		"float32":  castTo(tensor.Float32),
		"i0":       special.I0,
		"igamma":   func(x *tensor.Tensor) *tensor.Tensor { return special.Igamma(y, x) },
		"lgamma":   special.Lgamma,
		"logit":    special.Logit,
		"relu":     (*tensor.Tensor).ReLU,
		"sigmoid":  special.Sigmoid,
		"sign":     (*tensor.Tensor).Sign,
		"sinc":     special.Sinc,
		"sum":      func(x *tensor.Tensor) *tensor.Tensor { return x.Sum() },
		"tanh":     (*tensor.Tensor).Tanh,
		"trigamma": func(x *tensor.Tensor) *tensor.Tensor { return special.Polygamma(1, x) },
	}[name]
}

func newModel(job protocol.Job) nn.Module {
	switch n := job.Sizes; job.Kind {
	case protocol.MLP, protocol.PerSample:
		return newDense(n, nn.ReLU{})
	case protocol.Regression, protocol.BurgersReverse, protocol.BurgersForward:
		return newDense(n, nn.Tanh{})
	case protocol.Layer:
		return newLayer(job.Function, n)
	case protocol.CNN:
		return nn.Sequential{
			nn.NewConv2D(1, n[0], 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
			nn.NewConv2D(n[0], n[1], 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
			nn.Flatten{}, nn.NewLinear(n[1]*(n[2]/4)*(n[2]/4), 10),
		}
	case protocol.Transformer:
		return nn.NewTransformerEncoderLayer(n[0], n[1], n[2])
	case protocol.LSTM:
		return nn.NewLSTM(n[0], n[0])
	case protocol.ResNet:
		return newResNet18()
	}
	panic("no model of the kind " + job.Kind)
}

func newDense(widths []int, activation nn.Module) nn.Sequential {
	var model nn.Sequential
	for i, out := range widths[1:] {
		model = append(model, nn.NewLinear(widths[i], out), activation)
	}
	return model[:len(model)-1]
}

func newResNet18() nn.Sequential {
	model := nn.Sequential{
		nn.NewConv2D(3, 64, 7, nn.Stride(2), nn.Padding(3), nn.NoBias()), nn.NewBatchNorm(64), nn.ReLU{},
		nn.NewMaxPool2D(3, nn.Stride(2), nn.Padding(1)),
	}
	widths := []int{64, 64, 64, 128, 128, 256, 256, 512, 512}
	for i, out := range widths[1:] {
		model = append(model, nn.NewBasicBlock(widths[i], out, nn.Stride(out/widths[i])))
	}
	return append(model, nn.NewAdaptiveAvgPool2D(1, 1), nn.Flatten{}, nn.NewLinear(512, 1000))
}
