package distributed_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
)

var double = tensor.Spec{DType: tensor.Float64}

// training is a small classifier on 23 samples in batches of 7, so that shards are uneven and, in
// the last batch, empty. Without a world it is the plain single process.
type training struct {
	t        require.TestingT
	model    nn.Sequential
	opt      optim.Optimizer
	schedule *optim.Schedule
	loader   *data.Loader
	losses   []float64
	inLoss   func()
}

func newTraining(t require.TestingT, w *distributed.World, seed uint64, opts ...distributed.Option) *training {
	tensor.Seed(0)
	samples, err := data.FromTensors(double.Randn(23, 1, 5, 5), tensor.RandInt(0, 3, 23))
	require.NoError(t, err)
	shard := data.Shard(0, 1)
	if w != nil {
		shard, seed = data.Shard(w.Rank(), w.Size()), seed+100*uint64(w.Rank()) // Wrap must undo the difference
	}
	tensor.Seed(seed)
	spec := nn.WithSpec(double)
	run := &training{t: t, model: nn.Sequential{
		nn.NewConv2D(1, 2, 3, spec), nn.Tanh{}, nn.Flatten{}, nn.NewLinear(18, 8, spec), nn.Tanh{}, nn.NewLinear(8, 3, spec),
	}}
	run.opt = optim.NewAdamW(nn.Parameters(run.model), 0.05, optim.ClipNorm(1))
	if w != nil {
		run.opt, err = w.Wrap(run.model, run.opt, opts...)
		require.NoError(t, err)
	}
	run.schedule = optim.NewCosine(run.opt, 30)
	run.loader, err = data.NewLoader(samples, 7, data.Shuffle(5), shard)
	require.NoError(t, err)
	return run
}

func (run *training) rest() []checkpoint.Stateful {
	return []checkpoint.Stateful{run.opt, run.schedule, run.loader}
}

func (run *training) until(steps int) *training {
	for run.schedule.Steps() < steps {
		for batch, err := range run.loader.Batches(context.Background()) {
			require.NoError(run.t, err)
			run.step(batch)
			if run.schedule.Step(); run.schedule.Steps() == steps {
				break
			}
		}
	}
	return run
}

func (run *training) step(batch data.Batch) {
	loss := func(p *nn.Pass) *tensor.Tensor {
		if run.inLoss != nil {
			run.inLoss()
		}
		return nn.CrossEntropy(run.model.Forward(p, batch.Tensors[0]), batch.Tensors[1])
	}
	var value *tensor.Tensor
	var err error
	if opt, ok := run.opt.(*distributed.Optimizer); ok {
		value, err = opt.StepWeighted(len(batch.Indices), loss)
	} else {
		value, err = run.opt.Step(loss)
	}
	require.NoError(run.t, err)
	run.losses = append(run.losses, value.Item())
}

func flat(state map[string]*tensor.Tensor) (values []float64) {
	for _, name := range slices.Sorted(maps.Keys(state)) {
		values = append(values, tensor.Values[float64](state[name])...)
	}
	return values
}

func requireEqualOnAllRanks(r rank, values []float64) {
	first, err := r.Broadcast(tensor.FromSlice(values), 0)
	require.NoError(r, err)
	require.Equal(r, tensor.Values[float64](first), values)
}

func requireMatchesOneProcess(r rank, run *training) {
	single := newTraining(r, nil, 1).until(run.schedule.Steps())
	require.InDeltaSlice(r, flat(nn.State(single.model)), flat(nn.State(run.model)), 1e-10)
	require.InDeltaSlice(r, single.losses[len(single.losses)-len(run.losses):], run.losses, 1e-10)
	requireEqualOnAllRanks(r, append(flat(nn.State(run.model)), flat(run.opt.State())...))
}

func checkTraining(r rank) {
	var results [][]float64
	for _, opts := range [][]distributed.Option{
		{distributed.BucketBytes(100), distributed.Overlap(false)},
		{distributed.BucketBytes(100), distributed.Overlap(true)},
		{distributed.BucketBytes(100)},
		nil,
	} {
		run := newTraining(r, r.World, 1, opts...).until(20)
		requireMatchesOneProcess(r, run)
		results = append(results, flat(nn.State(run.model)))
	}
	require.Equal(r, results[0], results[1], "overlap changes nothing")
	require.Equal(r, results[0], results[2], "nor does trying it")
	checkCompiledSteps(r)
	fmt.Printf("weights %x\n", sha256.Sum256(fmt.Append(nil, results)))
}

func checkCompiledSteps(r rank) {
	for _, overlap := range []bool{false, true} {
		var states [2][]float64
		for i := range states {
			run := newTraining(r, r.World, 1, distributed.BucketBytes(100), distributed.Overlap(overlap))
			loss := func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
				return nn.CrossEntropy(run.model.Forward(p, batch[0]), batch[1])
			}
			step := optim.Compile(run.opt, loss)
			if i == 0 {
				step = func(batch ...*tensor.Tensor) (*tensor.Tensor, error) {
					return run.opt.Step(func(p *nn.Pass) *tensor.Tensor { return loss(p, batch...) })
				}
			}
			for range 6 { // each rank draws its own batches
				_, err := step(double.Randn(3, 1, 5, 5), tensor.RandInt(0, 3, 3))
				require.NoError(r, err)
			}
			states[i] = flat(nn.State(run.model))
		}
		require.InDeltaSlice(r, states[0], states[1], 1e-10)
		requireEqualOnAllRanks(r, states[1])
	}
}

// checkPartialGradients has parameters of three dtypes, of which one is used by rank 1 alone, one by
// none, and one is frozen on the way.
func checkPartialGradients(r rank) {
	for _, overlap := range []bool{false, true} {
		w := []*nn.Parameter{
			nn.NewParameter(tensor.Ones(2, 3)), nn.NewParameter(double.Ones()), nn.NewParameter(double.Ones()),
			nn.NewParameter(tensor.Ones().Cast(tensor.BFloat16)), nn.NewParameter(tensor.Ones(0)),
		}
		opt, err := r.Wrap(w, optim.NewSGD(w, 1, optim.Group(w[2:3], optim.WeightDecay(1))), distributed.BucketBytes(1), distributed.Overlap(overlap))
		require.NoError(r, err)
		loss := func(p *nn.Pass) *tensor.Tensor {
			total := p.Use(w[0]).T().Mul(tensor.FromSlice([]float32{1, 2})).Sum().Add(p.Use(w[3]))
			if r.Rank() == 1 {
				total = total.Add(p.Use(w[1]).MulScalar(float64(r.Size())))
			}
			return total
		}
		_, err = opt.Step(loss)
		require.NoError(r, err)
		nn.Freeze(w[0])
		_, grads, err := nn.Gradients(w, loss)
		require.NoError(r, err)
		require.NoError(r, opt.Apply(grads))
		require.InDeltaSlice(r, []float64{0, 0, 0, -1, -1, -1, -1, 1, -1}, flat(nn.State(w)), 1e-6)
	}
}

// checkStatistics gives rank r the weight r and the samples r-1 and r+1.
func checkStatistics(r rank) {
	norm := nn.NewBatchNorm(1, nn.WithSpec(double))
	opt, err := r.Wrap(norm, optim.NewSGD(nn.Parameters(norm), 0.1))
	require.NoError(r, err)
	x := tensor.FromSlice([]float64{-1, 1}, 2, 1).AddScalar(float64(r.Rank()))
	loss := func(p *nn.Pass) *tensor.Tensor { return norm.Forward(p, x).Square().Mean() }
	mean := float64(2*r.Size()-1) / 3 // Σr² / Σr

	_, err = opt.StepWeighted(r.Rank(), loss)
	require.NoError(r, err)
	require.InDeltaSlice(r, []float64{1, 0.1 * mean, 1.1}, statisticsOf(norm), 1e-14)
	requireEqualOnAllRanks(r, flat(nn.State(norm)))

	_, grads, err := nn.Gradients(nn.Parameters(norm), loss)
	require.NoError(r, err)
	require.NoError(r, opt.ApplyWeighted(r.Rank(), grads))
	require.InDeltaSlice(r, []float64{2, 0.19 * mean, 1.19}, statisticsOf(norm), 1e-14)
	requireEqualOnAllRanks(r, flat(nn.State(norm)))
}

func statisticsOf(b *nn.BatchNorm) []float64 {
	return []float64{b.NumBatchesTracked.Value().Item(), b.RunningMean.Value().Item(), b.RunningVar.Value().Item()}
}

func checkRandomAndResuming(r rank) {
	start := func(seed uint64) *training {
		run := newTraining(r, r.World, seed)
		run.model = append(run.model, nn.NewDropout(0.3))
		return run
	}
	// Empty shards draw nothing, so by step 6 the ranks' streams stand at different places.
	path, run := filepath.Join(r.dir, "random"), start(1).until(6)
	require.NoError(r, r.Save(path, run.model, run.rest()...))
	want := flat(nn.State(run.until(10).model))
	resumed := start(2)
	require.NoError(r, r.Load(path, resumed.model, resumed.rest()...))
	require.Equal(r, want, flat(nn.State(resumed.until(10).model)))

	require.NoError(r, r.Load(path, nil))
	own := make([]float64, r.Size())
	own[r.Rank()] = double.Rand().Item()
	all, err := r.AllReduce(tensor.FromSlice(own), distributed.Sum)
	require.NoError(r, err)
	require.Len(r, slices.Compact(slices.Sorted(slices.Values(tensor.Values[float64](all)))), r.Size(), "each rank has its own stream")
}

// checkOwnRuleInFloat16 has each rank use a row of its own in a sparse table. Only rank 1 overflows, twice.
func checkOwnRuleInFloat16(r rank) {
	countDown := func(_ int, rate float64, value, gradient *tensor.Tensor, _ []*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor) {
		return value.Sub(gradient.MulScalar(rate)).AddScalar(-1), nil
	}
	for _, way := range []string{"overlapped", "compiled", "applied"} {
		table := nn.NewEmbedding(20, 1, nn.SparseGradient())
		table.Weight.Set(tensor.Zeros(20, 1))
		local := optim.New("down", nn.Parameters(table), float64(r.Size()), 0, countDown, optim.MixedPrecision(tensor.Float16))
		opt, err := r.Wrap(table, local, distributed.Overlap(way == "overlapped"))
		require.NoError(r, err)
		row, factor := tensor.FromSlice([]int64{int64(r.Rank())}), 0.25
		if r.Rank() == 1 {
			factor = 2
		}
		almostOne := tensor.Full(1+1.0/4096, 1, 1) // 1 in float16
		loss := func(p *nn.Pass) *tensor.Tensor {
			return table.Forward(p, row).MatMul(almostOne).Sum().MulScalar(factor)
		}
		compiled := optim.Compile(opt, func(p *nn.Pass, _ ...*tensor.Tensor) *tensor.Tensor { return loss(p) })
		for range 3 {
			switch way {
			case "overlapped":
				_, err = opt.Step(loss)
			case "compiled":
				_, err = compiled()
			default:
				_, grads, failure := opt.Gradients(loss)
				require.NoError(r, failure)
				err = opt.Apply(grads)
			}
			require.NoError(r, err)
		}
		want := append(slices.Repeat([]float64{-1.25}, r.Size()), make([]float64, 20-r.Size())...)
		want[1] = -3
		require.InDeltaSlice(r, want, flat(nn.State(table)), 1e-6, way)
		_, scale := opt.Precision()
		require.Equal(r, 16384.0, scale, way)
	}
}
