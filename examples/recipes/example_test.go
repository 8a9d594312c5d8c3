package recipes_test

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type T = *tensor.Tensor

func must[V any](v V, err error) V {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func network(in, out int) nn.Sequential {
	return nn.Sequential{nn.NewLinear(in, 16), nn.Tanh{}, nn.NewLinear(16, out)}
}

func fit(opt optim.Optimizer, steps int, loss func(*nn.Pass) T) (last float64) {
	for range steps {
		last = must(opt.Step(loss)).Item()
	}
	return last
}

type Gaussian struct {
	Mean   *nn.Linear
	LogStd *nn.Parameter
}

func (g *Gaussian) Forward(p *nn.Pass, x T) T {
	y := g.Mean.Forward(p, x)
	if p.Training() {
		noise := tensor.Spec{Generator: p.Generator()}.Randn(y.Shape()...)
		y = y.Add(noise.Mul(p.Use(g.LogStd).Exp()))
	}
	return p.Report(g, y) // optional: lets nn.Outputs read it
}

func Example_ownLayer() {
	layer := &Gaussian{Mean: nn.NewLinear(3, 2), LogStd: nn.NewParameter(tensor.Zeros(2))}
	for name, parameter := range nn.NamedParameters(layer) {
		fmt.Println(name, parameter.Shape())
	}
	fmt.Println(must(nn.Predict(layer, tensor.Ones(5, 3))).Shape())
	// Output:
	// mean.weight [2 3]
	// mean.bias [2]
	// log_std [2]
	// [5 2]
}

func Example_ownOptimizer() {
	lion := func(_ int, rate float64, value, gradient T, state []T) (T, []T) {
		direction := state[0].MulScalar(0.9).Add(gradient.MulScalar(0.1)).Sign()
		momentum := state[0].MulScalar(0.99).Add(gradient.MulScalar(0.01))
		return value.Sub(direction.MulScalar(rate)), []T{momentum}
	}
	w := nn.NewParameter(tensor.FromSlice([]float32{1, -2}))
	opt := optim.New("lion", []*nn.Parameter{w}, 0.25, 1, lion, optim.ClipNorm(1))
	fit(opt, 3, func(p *nn.Pass) T { return p.Use(w).Square().Sum() })
	fmt.Println(w.Value())
	// Output: [0.25 -1.25]
}

func Example_newHead() {
	tensor.Seed(1)
	pretrained := nn.State(network(4, 10)) // or tensorio.Read("weights.safetensors")

	model := network(4, 2)
	missing, _, err := nn.LoadPartial(model, pretrained)
	check(err)
	fmt.Println("new:", missing)
	nn.Freeze(model[:2])

	x := tensor.Randn(64, 4)
	labels := x.Narrow(1, 0, 2).ArgMax(1)
	loss := fit(optim.NewAdam(nn.Parameters(model), 0.05), 100, func(p *nn.Pass) T {
		return nn.CrossEntropy(model.Forward(p, x), labels)
	})
	fmt.Println(loss < 0.2, nn.State(model)["0.weight"].Equal(pretrained["0.weight"]))
	// Output:
	// new: [2.bias 2.weight]
	// true true
}

func Example_adapters() {
	model, x := network(4, 4), tensor.Randn(64, 4)
	check(nn.AddLoRA(model, 2, "0", "2")) // in a language model, "q_proj" and "v_proj"
	fit(optim.NewAdam(nn.Parameters(model), 0.05), 50, func(p *nn.Pass) T { return nn.MSE(model.Forward(p, x), x) })
	tuned, entries := must(nn.Predict(model, x)), len(nn.State(model))

	check(nn.MergeLoRA(model))
	fmt.Println(entries, len(nn.State(model)), must(nn.Predict(model, x)).AllClose(tuned, 0, 1e-4))
	// Output: 8 4 true
}

func Example_teacher() {
	tensor.Seed(1)
	teacher := nn.Sequential{nn.NewLinear(4, 16), nn.Tanh{}, nn.NewDropout(0.5), nn.NewLinear(16, 3)}
	student := network(4, 3)
	run := func(p *nn.Pass, m nn.Module, x T) (logits, hidden T) {
		hidden = nn.Outputs(p, m, func(p *nn.Pass) { logits = m.Forward(p, x) }, "1")[0]
		return logits, hidden
	}
	step := optim.Compile(optim.NewAdam(nn.Parameters(student), 0.02), func(p *nn.Pass, batch ...T) T {
		wantLogits, wantHidden := run(p.Evaluating(), teacher, batch[0])
		logits, hidden := run(p, student, batch[0])
		return nn.CrossEntropy(logits, wantLogits.Softmax(1)).Add(nn.MSE(hidden, wantHidden))
	})
	for range 300 {
		must(step(tensor.Randn(32, 4)))
	}
	x := tensor.Randn(8, 4)
	fmt.Println(must(nn.Predict(student, x)).Softmax(1).AllClose(must(nn.Predict(teacher, x)).Softmax(1), 0, 0.01))
	// Output: true
}

func Example_innerLoop() {
	tensor.Seed(1)
	model := network(1, 1)
	parameters := nn.Parameters(model)
	lossAt := func(p *nn.Pass, weights []T, x, y T) T {
		values := map[*nn.Parameter]T{}
		for i, parameter := range parameters {
			values[parameter] = weights[i]
		}
		return nn.MSE(model.Forward(p.With(values), x), y)
	}
	step := optim.Compile(optim.NewAdam(parameters, 0.01), func(p *nn.Pass, task ...T) T {
		var weights []T
		for _, parameter := range parameters {
			weights = append(weights, p.Use(parameter))
		}
		_, gradients := autodiff.ValueAndGrad(func(ws ...T) T { return lossAt(p, ws, task[0], task[1]) }, weights...)
		for i, gradient := range gradients {
			weights[i] = weights[i].Sub(gradient.MulScalar(0.1))
		}
		return lossAt(p, weights, task[2], task[3])
	})

	support, query := tensor.Linspace(-1, 1, 6).Unsqueeze(1), tensor.Linspace(-1, 1, 9).Unsqueeze(1)
	var loss T
	for i := range 300 {
		slope := float64(i%2*4 - 2) // no one model fits both tasks
		loss = must(step(support, support.MulScalar(slope), query, query.MulScalar(slope)))
	}
	fmt.Println(loss.Item() < 0.05)
	// Output: true
}

func Example_raggedBatches() {
	sentences := [][]int{{4, 2, 7, 1}, {3}, {5, 6, 2}, {8, 1}}
	dataset := data.FromRagged(len(sentences), func(_ context.Context, i int) ([]T, error) {
		words := tensor.FromSlice(sentences[i])
		return []T{words, words.ModScalar(2)}, nil // each word's tag is its parity
	}, 0, -100)
	loader := must(data.NewLoader(dataset, 2, data.SimilarLengths([]int{4, 1, 3, 2})))

	embed, gru, head := nn.NewEmbedding(9, 8), nn.NewGRU(8, 8, nn.Bidirectional()), nn.NewLinear(16, 2)
	opt := optim.NewAdam(nn.Parameters([]any{embed, gru, head}), 0.01)
	for batch, err := range loader.Batches(context.Background()) {
		check(err)
		words, tags, lengths := batch.Tensors[0], batch.Tensors[1], batch.Tensors[2]
		must(opt.Step(func(p *nn.Pass) T {
			states, _ := gru.RunPadded(p, embed.Forward(p, words), lengths, nil)
			return nn.CrossEntropy(head.Forward(p, states).Transpose(1, 2), tags, nn.IgnoreIndex(-100))
		}))
		fmt.Println(tensor.Values[int](words), lengths)
	}
	// Output:
	// [3 0 8 1] [1 2]
	// [5 6 2 0 4 2 7 1] [3 4]
}

func Example_repeatableAugmentation() {
	noisy := data.FromFunc(8, func(ctx context.Context, i int) ([]T, error) {
		return []T{tensor.Spec{Generator: data.Generator(ctx)}.Randn(2).AddScalar(float64(i))}, nil
	})
	epoch := func(workers int) T {
		var all []T
		for batch, err := range must(data.NewLoader(noisy, 2, data.Shuffle(1), data.Workers(workers))).Batches(context.Background()) {
			check(err)
			all = append(all, batch.Tensors[0])
		}
		return tensor.Concat(0, all...)
	}
	fmt.Println(epoch(1).Equal(epoch(4)))
	// Output: true
}

func Example_serving() {
	served, retrained, x := nn.Compile(network(4, 2)), network(4, 2), tensor.Randn(1, 4)
	var file bytes.Buffer
	check(checkpoint.Write(&file, retrained))

	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() { must(nn.Predict(served, x)) })
	}
	check(checkpoint.ReadWeights(file.Bytes(), served)) // or LoadWeights(path, served)
	requests.Wait()
	fmt.Println(must(nn.Predict(served, x)).AllClose(must(nn.Predict(retrained, x)), 0, 1e-6))
	// Output: true
}
