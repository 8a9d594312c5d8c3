package optim

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// Compile returns a faster form of opt.Step for a loss of a batch. The loss and its backward pass are
// recorded once for each set of shapes and then replayed, as by autodiff.Compile, whose rules apply:
// all that changes from step to step, but for parameters and buffers, must be in the batch.
//
// Each call goes through opt.Step, so schedules, clipping, accumulation, checkpoints, distributed
// training and an optimizer of your own that embeds one all work as before. Dropout draws the same
// numbers, and a step that fails changes nothing.
func Compile(opt Optimizer, loss func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor) func(batch ...*tensor.Tensor) (*tensor.Tensor, error) {
	if opt == nil || loss == nil {
		panic(fault.New("Compile", "the optimizer or the loss function is nil"))
	}
	var traces train.Compiled
	body := func(p *train.Pass, batch []*engine.Value) *engine.Value {
		return (*engine.Value)(loss((*nn.Pass)(p), engine.Convert[tensor.Tensor](batch)...))
	}
	return func(batch ...*tensor.Tensor) (*tensor.Tensor, error) {
		return opt.Step(func(p *nn.Pass) *tensor.Tensor {
			return (*tensor.Tensor)(traces.Run((*train.Pass)(p), body, engine.Convert[engine.Value](batch)))
		})
	}
}
