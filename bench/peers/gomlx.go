package main

import (
	"fmt"

	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/gomlx/gomlx/pkg/ml/context"
	"github.com/gomlx/gomlx/pkg/ml/layers/activations"
	"github.com/gomlx/gomlx/pkg/ml/train/optimizers"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
)

// prepareGoMLX uses the pure-Go backend, which cannot train the CNN: it lacks max pooling's gradient.
// Its training steps are slow beside its products because GoMLX differentiates a product into a
// broadcast multiplication and a sum, and this backend does not fuse the two.
func prepareGoMLX(job protocol.Job, in inputs, rate float64) workload {
	backend := must(simplego.New(""))
	var execute func(args ...any) (*tensors.Tensor, error)
	target := in["y"]
	if job.Kind == protocol.MatMul {
		execute = must(graph.NewExec(backend, graph.MatMul)).Exec1
	} else {
		execute = must(context.NewExec(backend, context.New(), goMLXStep(job, in, rate))).Exec1
	}
	if job.Kind == protocol.MLP {
		target = target.OneHot(job.Sizes[len(job.Sizes)-1])
	}
	x, y := toGoMLX(in["x"]), toGoMLX(target)
	var result *tensors.Tensor
	return workload{
		run: func() {
			if result != nil {
				check(result.FinalizeAll()) // lets the backend reuse the buffer
			}
			result = must(execute(x, y))
		},
		result: func() *tensor.Tensor { return must(tensor.New(result.Value())) },
	}
}

func toGoMLX(t *tensor.Tensor) *tensors.Tensor {
	if t.DType() == tensor.Float64 {
		return tensors.FromFlatDataAndDimensions(tensor.Values[float64](t), t.Shape()...)
	}
	return tensors.FromFlatDataAndDimensions(tensor.Values[float32](t), t.Shape()...)
}

// goMLXStep returns the function that builds the graph of a training step.
func goMLXStep(job protocol.Job, in inputs, rate float64) func(ctx *context.Context, x, y *graph.Node) *graph.Node {
	activation := graph.Tanh
	if job.Kind == protocol.MLP {
		activation = activations.Relu
	}
	return func(ctx *context.Context, h, y *graph.Node) *graph.Node {
		variable := func(name string, t *tensor.Tensor) *graph.Node {
			return ctx.VariableWithValue(name, toGoMLX(t)).ValueGraph(y.Graph())
		}
		for i := range len(job.Sizes) - 1 {
			if i > 0 {
				h = activation(h)
			}
			weight, bias := in.layer(i)
			h = graph.Add(graph.MatMul(h, variable(fmt.Sprint("w", i), weight)), variable(fmt.Sprint("b", i), bias))
		}
		var loss *graph.Node
		if job.Kind == protocol.MLP {
			loss = graph.Neg(graph.ReduceAllMean(graph.ReduceSum(graph.Mul(graph.LogSoftmax(h, -1), y), -1)))
		} else {
			loss = graph.ReduceAllMean(graph.Square(graph.Sub(h, y)))
		}
		optimizers.Adam().LearningRate(rate).Epsilon(1e-8).Done().UpdateGraph(ctx, y.Graph(), loss)
		return loss
	}
}
