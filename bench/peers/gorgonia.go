package main

import (
	"fmt"

	"gorgonia.org/gorgonia"
	dense "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
)

func prepareGorgonia(job protocol.Job, in inputs, rate float64) workload {
	if job.Kind != protocol.MatMul {
		return gorgoniaTraining(job, in, rate)
	}
	x, y := toGorgonia(in["x"]), toGorgonia(in["y"])
	z := must(x.MatMul(y))
	return workload{
		run:    func() { must(x.MatMul(y, dense.WithReuse(z))) },
		result: func() *tensor.Tensor { return must(tensor.New(z.Data())).Reshape(z.Shape()...) },
	}
}

func toGorgonia(t *tensor.Tensor) *dense.Dense {
	if t.DType() == tensor.Float64 {
		return dense.New(dense.WithShape(t.Shape()...), dense.WithBacking(tensor.Values[float64](t)))
	}
	return dense.New(dense.WithShape(t.Shape()...), dense.WithBacking(tensor.Values[float32](t)))
}

func gorgoniaTraining(job protocol.Job, in inputs, rate float64) workload {
	graph := gorgonia.NewGraph()
	node := func(name string, t *tensor.Tensor) *gorgonia.Node {
		return gorgonia.NodeFromAny(graph, toGorgonia(t), gorgonia.WithName(name))
	}
	activation := gorgonia.Tanh
	if job.Kind == protocol.MLP {
		activation = gorgonia.Rectify
	}
	var parameters gorgonia.Nodes
	h := node("x", in["x"])
	for i := range len(job.Sizes) - 1 {
		if i > 0 {
			h = must(activation(h))
		}
		weight, bias := in.layer(i)
		w, b := node(fmt.Sprint("w", i), weight), node(fmt.Sprint("b", i), bias)
		parameters = append(parameters, w, b)
		h = must(gorgonia.BroadcastAdd(must(gorgonia.Mul(h, w)), b, nil, []byte{0}))
	}

	var loss *gorgonia.Node
	if y := in["y"]; job.Kind == protocol.MLP {
		weights := node("y", y.OneHot(h.Shape()[1]).Cast(tensor.Float32).DivScalar(-float64(y.Dim(0))))
		loss = must(gorgonia.Sum(must(gorgonia.HadamardProd(must(gorgonia.Log(must(gorgonia.SoftMax(h)))), weights))))
	} else {
		loss = must(gorgonia.Mean(must(gorgonia.Square(must(gorgonia.Sub(h, node("y", y)))))))
	}
	var value gorgonia.Value
	gorgonia.Read(loss, &value)
	must(gorgonia.Grad(loss, parameters...))
	machine := gorgonia.NewTapeMachine(graph, gorgonia.BindDualValues(parameters...))
	solver, values := gorgonia.NewAdamSolver(gorgonia.WithLearnRate(rate)), gorgonia.NodesToValueGrads(parameters)
	return workload{
		run: func() {
			machine.Reset()
			check(machine.RunAll())
			check(solver.Step(values))
		},
		result: func() *tensor.Tensor { return must(tensor.New(value.Data())) },
	}
}
