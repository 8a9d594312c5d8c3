package main

import (
	"fmt"
	"strings"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
)

// A section is one table of the report.
type section struct {
	title  string
	rows   []row
	report func(s *suite, rows []row) error
}

// A row is one workload.
type row struct {
	name   string // what -run matches
	title  string
	job    protocol.Job
	x, y   input
	target float64 // the least ratio to the peer that Adjoint aims for, or 0
	work   float64 // floating-point operations or bytes moved in one call, where the table needs them

	ownStruct bool // a dense model is a user's struct, not a Sequential

	generation *generation // in the table of pretrained models

	tenfold *row // the larger workload, in the table of growth
	steps   int  // in that table, how many steps to time together from a new model; 0 times single warm ones
}

// An input describes a random tensor: uniform in [low, high), or labels. It may be left zero.
type input struct {
	dtype     tensor.DType
	shape     []int
	low, high float64
}

func floats(shape ...int) input { return input{tensor.Float32, shape, -1, 1} }

func labels(count int) input { return input{tensor.Int64, []int{count}, 0, 10} }

func (in input) draw() *tensor.Tensor {
	if in.dtype == tensor.Int64 {
		return tensor.RandInt(int64(in.low), int64(in.high), in.shape...)
	}
	return tensor.Spec{DType: in.dtype}.Rand(in.shape...).MulScalar(in.high - in.low).AddScalar(in.low)
}

func allSections() []section {
	return []section{
		{"MatMul", matMulRows(), (*suite).reportMatMul},
		{"Models", modelRows(), (*suite).reportModels},
		{"Compiled programs", jaxRows(), (*suite).reportJAX},
		{"Compiled models", compiledRows(), (*suite).reportCompiled},
		{"A compiled struct beside a Sequential", structRows(), (*suite).reportStructs},
		{"Value and gradient over a million elements", gradientRows(), (*suite).reportGradients},
		{"Single operations and layers", layerRows(), (*suite).reportModels},
		{"Elementwise kernels on 64 MiB operands", bandwidthRows(), (*suite).reportBandwidth},
		{"Pretrained models", pretrainedRows(), (*suite).reportPretrained},
		{"Memory of a language model", []row{{name: "pretrained/memory", title: "Generating in bfloat16"}}, (*suite).reportGenerationMemory},
		{"Weights in fewer bits", weightRows(), (*suite).reportWeights},
		{"Mixed precision", mixedRows(), (*suite).reportModels},
		{"Casts", castRows(), (*suite).reportModels},
		{"Other Go libraries", goPeerRows(), (*suite).reportGoPeers},
		{"Growth of time with size", growthRows(), (*suite).reportGrowth},
		{"Peak resident memory", []row{{
			name: "memory", target: 2,
			title: fmt.Sprintf("CNN of examples/mnist, %d steps of 128 from 60,000 random images", residentSteps),
		}}, (*suite).reportMemory},
		{"Data-parallel training", []row{{name: "scaling", title: "Two ranks of one thread beside one"}}, (*suite).reportScaling},
	}
}

func rowNamed(name string) (row, error) {
	for _, section := range allSections() {
		for _, r := range section.rows {
			if r.name == name {
				return r, nil
			}
		}
	}
	return row{}, fmt.Errorf("no row is named %q: -list prints the names", name)
}

func matMulRows() []row {
	var rows []row
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
		for n := 64; n <= 2048; n *= 2 {
			rows = append(rows, matMul(dtype, n, n, n, ""))
		}
		rows = append(rows,
			matMul(dtype, 65, 65, 65, ""), matMul(dtype, 768, 768, 768, ""),
			matMul(dtype, 200, 333, 517, ""), matMul(dtype, 97, 1001, 65, ""),
			matMul(dtype, 1, 1024, 1024, ""), matMul(dtype, 1, 1024, 1024, "nt"),
			matMul(dtype, 512, 512, 512, "tn"), matMul(dtype, 512, 512, 512, "nt"), matMul(dtype, 1024, 1024, 1024, "nt"))
	}
	return rows
}

// matMul multiplies m×k by k×n. The layout "tn" transposes the left operand and "nt" the right.
func matMul(dtype tensor.DType, m, k, n int, layout string) row {
	r := row{
		name:   strings.TrimSuffix(fmt.Sprintf("matmul/%v/%dx%dx%d/%s", dtype, m, k, n, layout), "/"),
		title:  fmt.Sprintf("%v %d×%d×%d", dtype, m, k, n),
		job:    protocol.Job{Kind: protocol.MatMul, TransposeX: layout == "tn", TransposeY: layout == "nt"},
		x:      input{dtype, []int{m, k}, -1, 1},
		y:      input{dtype, []int{k, n}, -1, 1},
		target: 0.95,
		work:   2 * float64(m) * float64(k) * float64(n),
	}
	if r.job.TransposeX {
		r.x.shape, r.title = []int{k, m}, r.title+", AᵀB"
	}
	if r.job.TransposeY {
		r.y.shape, r.title = []int{n, k}, r.title+", ABᵀ"
	}
	return r
}

// modelRows has each model at two sizes, so that tuning for one size alone shows.
func modelRows() []row {
	return []row{
		mlp(128, 784, 256, 128, 10).named("mlp"),
		mlp(100, 700, 300, 100, 10).named("mlp/near"),
		regression(16, 8, 32, 32, 1).named("tiny"),
		regression(20, 10, 24, 40, 2).named("tiny/near"),
		cnn(64, 16, 32, 28).named("cnn"),
		cnn(50, 12, 40, 32).named("cnn/near"),
		cnn(64, 16, 32, 28).channelsLast().named("cnn/channels-last"),
		transformer(16, 64, 128, 4).named("transformer"),
		transformer(12, 80, 144, 6).named("transformer/near"),
		lstm(32, 64, 128).named("lstm"),
		lstm(40, 50, 100).named("lstm/near"),
		resNet(1, 224).named("resnet"),
		resNet(2, 200).named("resnet/near"),
		resNet(1, 224).channelsLast().named("resnet/channels-last"),
	}
}

// compiledRows leave out channels last, for torch.compile chooses its own layouts.
func compiledRows() []row {
	var rows []row
	for _, r := range modelRows() {
		if !r.job.ChannelsLast {
			rows = append(rows, r.compiled().named("compiled/"+r.name).aiming(0))
		}
	}
	return rows
}

func jaxRows() []row {
	equation := burgersRow(protocol.BurgersReverse, 2000, 2, 40, 40, 40, 1)
	plain := equation.named("jax/burgers/plain").aiming(0.4)
	plain.title += ", not compiled"
	return []row{
		schoolsRow(8).named("jax/schools").aiming(2),
		schoolsRow(100_000).named("jax/schools/large").aiming(1),
		schoolsRow(70_001).named("jax/schools/near").aiming(1),
		equation.compiled().named("jax/burgers").aiming(1),
		burgersRow(protocol.BurgersReverse, 1500, 2, 50, 30, 50, 1).compiled().named("jax/burgers/near").aiming(1),
		burgersRow(protocol.BurgersForward, 2000, 2, 40, 40, 40, 1).compiled().named("jax/burgers/forward").aiming(1),
		plain,
		perSampleRow(128, 64, 128, 10).named("jax/per-sample").aiming(1),
		regression(16, 8, 32, 32, 1).asStruct().compiled().named("jax/tiny").aiming(4),
		mlp(128, 784, 256, 128, 10).asStruct().compiled().named("jax/mlp").aiming(1.5),
	}
}

func schoolsRow(groups int) row {
	return row{
		title: fmt.Sprintf("Value and gradient of a hierarchical log density, %d groups", groups),
		job:   protocol.Job{Kind: protocol.Schools, Compiled: true},
		x:     floats(groups), y: input{tensor.Float32, []int{groups}, -3, 28},
	}
}

func burgersRow(kind protocol.Kind, points int, widths ...int) row {
	r := row{
		title: fmt.Sprintf("Adam step on Burgers' equation, %d points, %s with tanh", points, hyphenated(widths)),
		job:   protocol.Job{Kind: kind, Sizes: widths},
		x:     floats(points, 2),
	}
	if kind == protocol.BurgersForward {
		r.title += ", by JVP"
	}
	return r.asStruct()
}

func perSampleRow(batch, in, hidden, out int) row {
	r := mlp(batch, in, hidden, out).compiled()
	r.title = fmt.Sprintf("Per-sample gradients, %s, batch %d", hyphenated(r.job.Sizes), batch)
	r.job.Kind = protocol.PerSample
	return r
}

func (r row) compiled() row {
	r.job.Compiled = true
	return r
}

func (r row) asStruct() row {
	r.ownStruct = true
	return r
}

func (r row) aiming(target float64) row {
	r.target = target
	return r
}

func (r row) named(name string) row {
	r.name = name
	return r
}

// channelsLast gives PyTorch the layout that its tuning guide recommends. The targets are for its default.
func (r row) channelsLast() row {
	r.title, r.job.ChannelsLast, r.target = r.title+", PyTorch set to channels last", true, 0
	return r
}

func hyphenated(widths []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(widths), "[]"), " ", "-")
}

func mlp(batch int, widths ...int) row {
	return row{
		title: fmt.Sprintf("Adam step, %s, batch %d", hyphenated(widths), batch),
		job:   protocol.Job{Kind: protocol.MLP, Sizes: widths},
		x:     floats(batch, widths[0]), y: labels(batch), target: 1.5,
	}
}

func regression(batch int, widths ...int) row {
	return row{
		title: fmt.Sprintf("Adam step, %s with tanh, batch %d", hyphenated(widths), batch),
		job:   protocol.Job{Kind: protocol.Regression, Sizes: widths},
		x:     floats(batch, widths[0]), y: floats(batch, widths[len(widths)-1]), target: 25,
	}
}

func cnn(batch, first, second, side int) row {
	return row{
		title: fmt.Sprintf("Adam step, CNN of %d and %d channels, %d×%[3]d, batch %d", first, second, side, batch),
		job:   protocol.Job{Kind: protocol.CNN, Sizes: []int{first, second, side}},
		x:     floats(batch, 1, side, side), y: labels(batch), target: 1.5,
	}
}

func transformer(batch, positions, width, heads int) row {
	sequences := floats(batch, positions, width)
	return row{
		title: fmt.Sprintf("Adam step, encoder layer of width %d, %d heads, %d positions, batch %d", width, heads, positions, batch),
		job:   protocol.Job{Kind: protocol.Transformer, Sizes: []int{width, heads, 4 * width}},
		x:     sequences, y: sequences, target: 1.25,
	}
}

func lstm(batch, positions, width int) row {
	sequences := floats(batch, positions, width)
	return row{
		title: fmt.Sprintf("Adam step, LSTM of width %d, %d positions, batch %d", width, positions, batch),
		job:   protocol.Job{Kind: protocol.LSTM, Sizes: []int{width}},
		x:     sequences, y: sequences, target: 1,
	}
}

func resNet(batch, side int) row {
	return row{
		title: fmt.Sprintf("ResNet-18 inference, %d×%[1]d, batch %d", side, batch),
		job:   protocol.Job{Kind: protocol.ResNet},
		x:     floats(batch, 3, side, side), target: 1,
	}
}

// goPeerRows are what gorgonia and GoMLX's pure-Go backend can both run.
func goPeerRows() []row {
	rows := []row{
		matMul(tensor.Float32, 256, 256, 256, ""), matMul(tensor.Float32, 1024, 1024, 1024, ""),
		matMul(tensor.Float64, 256, 256, 256, ""),
		mlp(128, 784, 256, 128, 10).named("mlp"), regression(16, 8, 32, 32, 1).named("tiny"),
	}
	for i, r := range rows {
		if rows[i].name = "go/" + r.name; r.job.Kind == protocol.MatMul {
			rows[i].title = "MatMul, " + r.title
		}
	}
	return rows
}

func gradientRows() []row {
	over := func(low, high float64) input { return input{tensor.Float32, []int{1_000_000}, low, high} }
	gradient := func(function string, low, high float64) row {
		return row{
			name:  "grad/" + function,
			title: fmt.Sprintf("%s on (%g, %g)", function, low, high),
			job:   protocol.Job{Kind: protocol.Gradient, Function: function},
			x:     over(low, high), target: 1,
		}
	}
	igamma := gradient("igamma", 0.1, 10)
	igamma.y, igamma.title = over(0.5, 10), igamma.title+", in x, with a on (0.5, 10)"
	return []row{
		gradient("digamma", 0.1, 10), gradient("trigamma", 0.1, 10), gradient("lgamma", 0.1, 10),
		gradient("i0", -10, 10), gradient("sinc", -5, 5), igamma,
		gradient("erf", -3, 3), gradient("erfinv", -0.99, 0.99), gradient("expm1", -3, 3),
		gradient("sigmoid", -6, 6), gradient("logit", 0.01, 0.99), gradient("tanh", -3, 3),
	}
}

// streamBytes is the size of an operand that is to come from memory, not from a cache.
const streamBytes = 64 << 20

func bandwidthRows() []row {
	stream := func(function string, operandsAndResults float64) row {
		return row{
			name: "stream/" + function, title: function,
			job: protocol.Job{Kind: protocol.Elementwise, Function: function},
			x:   input{tensor.Float32, []int{streamBytes / 4}, -1, 2}, work: operandsAndResults * streamBytes,
		}
	}
	add := stream("add", 3)
	add.y = add.x
	const smaller = 16
	cached := add
	cached.name, cached.title, cached.work = "stream/add/cached", "add, on 4 MiB operands", add.work/smaller
	cached.x.shape = []int{add.x.shape[0] / smaller}
	cached.y = cached.x
	return []row{add, stream("relu", 2), stream("exp", 2), stream("tanh", 2), stream("sum", 1), cached}
}
