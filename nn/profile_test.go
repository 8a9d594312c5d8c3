package nn_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func byOperation(timings nn.Timings) (rows map[string]nn.Timing, total time.Duration) {
	rows = map[string]nn.Timing{}
	for _, row := range timings {
		rows[row.Operation], total = row, total+row.Forward+row.Backward
	}
	return rows, total
}

func TestProfileDividesTheWallTime(t *testing.T) {
	model := nn.Sequential{nn.NewConv2D(2, 4, 3), nn.NewGroupNorm(2, 4), nn.Tanh{}}
	opt, x := optim.NewAdam(nn.Parameters(model), 0.01), tensor.Randn(2, 2, 8, 8)
	loss := func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor { return model.Forward(p, batch[0]).Sum() }
	const pause = 5 * time.Millisecond
	start := time.Now()
	timings, err := nn.Profile(func() error {
		time.Sleep(pause)
		step := func(p *nn.Pass) *tensor.Tensor { return loss(p, x) }
		_, first := opt.Step(step)
		_, second := opt.Step(step)
		return errors.Join(first, second)
	})
	elapsed := time.Since(start)
	require.NoError(t, err)
	rows, total := byOperation(timings)
	for _, name := range []string{"Conv", "GroupNorm", "Tanh", "Sum", "(optimizer)"} {
		assert.Equal(t, 2, rows[name].Calls, name)
	}
	assert.GreaterOrEqual(t, rows["(other)"].Forward, pause)
	assert.LessOrEqual(t, total, elapsed, "nothing counts twice")
	assert.Zero(t, rows["(optimizer)"].Backward)

	compiled := optim.Compile(opt, loss)
	for range 3 {
		timings, err = nn.Profile(func() error { _, err := compiled(x); return err })
		require.NoError(t, err)
	}
	rows, _ = byOperation(timings)
	assert.Equal(t, 2, rows["GroupNorm"].Calls, "the replay shows its kernels, of the value and of the gradient")
}

func TestProfileEndsWithItsFunction(t *testing.T) {
	_, err := nn.Profile(func() error {
		_, err := nn.Profile(func() error { return nil })
		return err
	})
	require.ErrorContains(t, err, "another Profile is running")
	assert.Panics(t, func() { _, _ = nn.Profile(func() error { panic("stop") }) })
	timings, err := nn.Profile(func() error { return nil })
	require.NoError(t, err)
	assert.Len(t, timings, 1)
}

func TestTimingsPrintAsATable(t *testing.T) {
	timings := nn.Timings{
		{Operation: "Conv", Calls: 1200, Forward: time.Millisecond, Backward: 2 * time.Millisecond},
		{Operation: "(optimizer)", Calls: 1, Forward: time.Millisecond},
	}
	assert.Equal(t, `operation       calls   forward ms  backward ms   share
Conv            1,200        1.000        2.000   75.0%
(optimizer)         1        1.000        0.000   25.0%
total           1,201        2.000        2.000  100.0%`, timings.String())
}

func ExampleProfile() {
	model := nn.Sequential{nn.NewConv2D(3, 8, 3), nn.Hardswish{}}
	opt, x := optim.NewSGD(nn.Parameters(model), 0.1), tensor.Randn(4, 3, 16, 16)
	timings, err := nn.Profile(func() error {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, x).Mean() })
		return err
	})
	// fmt.Println(timings) prints the whole table.
	conv := timings[slices.IndexFunc(timings, func(t nn.Timing) bool { return t.Operation == "Conv" })]
	fmt.Println(conv.Calls, err)
	// Output: 1 <nil>
}
