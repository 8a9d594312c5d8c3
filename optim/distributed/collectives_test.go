package distributed_test

import (
	"context"
	"io/fs"
	"math"
	"path/filepath"
	"runtime"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
)

func checkCollectives(r rank) {
	n, own, last := float64(r.Size()), float64(r.Rank()), r.Size()-1
	for _, dtype := range []tensor.DType{tensor.Int8, tensor.Int64, tensor.Float16, tensor.Float32, tensor.Float64} {
		x := tensor.FromSlice([]float64{own, 7, -own - 1, 7}, 2, 2).Cast(dtype).Select(1, 0) // strided
		for reduction, want := range [][]float64{
			distributed.Sum: {n * (n - 1) / 2, -n * (n + 1) / 2}, distributed.Mean: {(n - 1) / 2, -(n + 1) / 2},
			distributed.Max: {n - 1, -1}, distributed.Min: {0, -n},
		} {
			got, err := r.AllReduce(x, distributed.Reduction(reduction))
			require.NoError(r, err)
			require.Equal(r, want, tensor.Values[float64](got), "%s of %s", distributed.Reduction(reduction), dtype)
		}
		if r.Rank() != last {
			x = nil
		}
		got, err := r.Broadcast(x, last)
		require.NoError(r, err)
		require.Equal(r, dtype, got.DType())
		require.Equal(r, []float64{n - 1, -n}, tensor.Values[float64](got))
	}
	if r.Rank() == last {
		own = math.NaN()
	}
	for reduction := distributed.Sum; reduction <= distributed.Min; reduction++ {
		got, err := r.AllReduce(tensor.Scalar(own), reduction)
		require.NoError(r, err)
		require.True(r, math.IsNaN(got.Item()), reduction)
		got, err = r.AllReduce(tensor.Zeros(0, 3), reduction)
		require.NoError(r, err)
		require.Equal(r, []int{0, 3}, got.Shape())
	}
	large, err := r.AllReduce(tensor.Ones(1<<18), distributed.Sum) // MPI changes its algorithm with the size
	require.NoError(r, err)
	require.Equal(r, []float64{n, n}, []float64{large.Min().Item(), large.Max().Item()})
	require.NoError(r, r.Barrier())
}

func checkCores(r rank) {
	require.LessOrEqual(r, parallel.Threads(), max(runtime.NumCPU()/r.Size(), 1))
}

// on returns odd on rank 1, and usual on the others.
func on[T any](r rank, odd, usual T) T {
	if r.Rank() == 1 {
		return odd
	}
	return usual
}

func checkFailedSteps(r rank) {
	for _, overlap := range []bool{false, true} {
		model := nn.Sequential{nn.NewLinear(2, 2), nn.NewBatchNorm(2)}
		opt, err := r.Wrap(model, optim.NewAdam(nn.Parameters(model), 0.1), distributed.BucketBytes(1), distributed.Overlap(overlap))
		require.NoError(r, err)
		good := func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tensor.Randn(4, 2)).Exp().Mean() }
		before := append(flat(nn.State(model)), flat(opt.State())...)
		for _, c := range []struct {
			says string
			loss func(*nn.Pass) *tensor.Tensor
		}{
			{"rank 1: ", func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tensor.Ones(4, 3)) }},
			{"rank 1: Step: a gradient needs a result of one element", func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tensor.Ones(4, 2)) }},
			{"rank 1: Step: the loss function is nil", nil},
			{"rank 1: Step: the function returned nil", func(*nn.Pass) *tensor.Tensor { return nil }},
			{`the gradient of parameter "`, func(p *nn.Pass) *tensor.Tensor { return good(p).MulScalar(math.NaN()) }},
			{"the loss is +Inf", func(p *nn.Pass) *tensor.Tensor { return good(p).AddScalar(math.Inf(1)) }},
			{"rank 1: ", func(p *nn.Pass) *tensor.Tensor {
				sum, err := r.AllReduce(good(p), distributed.Sum)
				require.ErrorContains(r, err, "another collective call is in progress")
				return sum
			}},
		} {
			_, err = opt.Step(on(r, c.loss, good))
			require.ErrorContains(r, err, c.says)
			require.ErrorAs(r, err, new(*tensor.Error))
		}
		_, err = opt.StepWeighted(0, good)
		require.ErrorContains(r, err, "every rank has a weight of 0")
		_, err = opt.StepWeighted(on(r, -1, 1), good)
		require.ErrorContains(r, err, "the weight is negative")
		require.ErrorContains(r, opt.Apply(nil), "the gradients are nil")

		opt.SetRate(on(r, 0.5, 0.1))
		_, err = opt.Step(good)
		require.ErrorContains(r, err, "rank 0 has the learning rate 0.1, and rank 1 has the learning rate 0.5")
		opt.SetRate(0.1)
		nn.Freeze(on[any](r, model[0], nil))
		_, err = opt.Step(good)
		require.ErrorContains(r, err, "rank 1 has parameter 1 frozen")
		nn.Unfreeze(model)

		require.Equal(r, before, append(flat(nn.State(model)), flat(opt.State())...))
		_, err = opt.Step(good)
		require.NoError(r, err, "training can go on")
		requireEqualOnAllRanks(r, flat(nn.State(model)))
	}
}

func checkRefusals(r rank) {
	wrap := func(model any, params []*nn.Parameter) error {
		_, err := r.Wrap(model, optim.NewSGD(params, 1))
		return err
	}
	whole := func(model any) error { return wrap(model, nn.Parameters(model)) }
	layer := nn.NewLinear(2, 2)
	params := nn.Parameters(layer)
	require.ErrorContains(r, whole(nn.NewLinear(on(r, 3, 2), 2)), `rank 0 has "weight" as float32 [2 2], and rank 1 has "weight" as float32 [2 3]`)
	require.ErrorContains(r, whole(nn.NewLinear(2, 2, nn.WithSpec(on(r, double, tensor.Spec{})))), `rank 1 has "bias" as float64`)
	require.ErrorContains(r, whole(on(r, nn.Sequential{layer, nn.NewLinear(2, 2)}, nn.Sequential{layer})), `rank 1 has "1.bias"`)
	require.ErrorContains(r, wrap(layer, on(r, params[1:], params)), "the ranks differ")
	require.ErrorContains(r, wrap(on(r, nn.NewLinear(2, 2), layer), params), "is not in the model")
	_, err := r.Wrap(layer, on[optim.Optimizer](r, optim.NewAdam(params, 1), optim.NewSGD(params, 1)))
	require.ErrorContains(r, err, "rank 1 has a *optim.Adam")

	_, err = r.AllReduce(tensor.Ones(on(r, 3, 2)), distributed.Sum)
	require.ErrorContains(r, err, "rank 1 has the Sum of float32 [3]")
	_, err = r.AllReduce(on(r, nil, tensor.Ones(2)), distributed.Sum)
	require.ErrorContains(r, err, "the tensor is nil")
	_, err = r.Broadcast(tensor.Ones(), on(r, 1, 0))
	require.ErrorContains(r, err, "rank 1 has the root 1")
	_, err = r.Broadcast(tensor.Ones(), r.Size())
	require.ErrorContains(r, err, "there is no rank")
	require.ErrorContains(r, on(r, r.Barrier, func() error { return r.Agree(nil) })(), "rank 0 calls Agree while rank 1 calls Barrier")
	require.ErrorIs(r, r.Agree(on(r, context.Canceled, nil)), context.Canceled)
	require.NoError(r, r.Agree(nil))
}

func checkFailedFiles(r rank) {
	path, run := filepath.Join(r.dir, "files"), newTraining(r, r.World, 1).until(2)
	require.ErrorIs(r, r.Load(path, run.model), fs.ErrNotExist)
	require.ErrorContains(r, r.Save(filepath.Join(path, "absent"), run.model), "rank 0: checkpoint: save")
	require.NoError(r, r.Save(on(r, "only rank 0 writes/run", path), run.model, run.rest()...))

	fewer, err := data.FromTensors(tensor.Zeros(5))
	require.NoError(r, err)
	other, err := data.NewLoader(fewer, 1)
	require.NoError(r, err)
	before := flat(nn.State(run.until(3).model))
	require.ErrorContains(r, r.Load(path, run.model, run.schedule, on(r, other, run.loader)), "rank 1: checkpoint: read: loader.0")
	require.Equal(r, before, flat(nn.State(run.model)))
	require.Equal(r, 3, run.schedule.Steps())
}
