package gradcheck

import (
	"errors"
	"fmt"
	"strings"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// CheckModel is Check for the gradients of a loss in the parameters of a model that are not frozen.
// It also names those that the loss does not reach. The loss runs in training mode, on float64 copies
// of the parameters and with fixed random numbers; the model is left unchanged. It checks 16
// elements of each parameter unless Sample says otherwise.
func CheckModel(model any, loss func(*nn.Pass) *tensor.Tensor, opts ...Option) error {
	return run(func() error {
		p := problem{settings: configure(16, opts), result: "the loss"}
		var variables []*train.Variable
		for i, v := range train.Variables(nn.Parameters(model)) {
			if !v.Frozen() {
				variables = append(variables, v)
				p.xs, p.names = append(p.xs, (*tensor.Tensor)(v.Snapshot())), append(p.names, train.Describe(v, i))
			}
		}
		if len(variables) == 0 {
			return errors.New("the model has no parameters to train; only exported fields count")
		}
		replay := train.NewReplay(nil, variables)
		p.f = func(xs ...*tensor.Tensor) *tensor.Tensor {
			return (*tensor.Tensor)(replay.Run(engine.Convert[engine.Value](xs), func(pass *train.Pass) *engine.Value {
				return (*engine.Value)(loss((*nn.Pass)(pass)))
			}))
		}
		return errors.Join(p.checkReached(), p.check())
	})
}

func (p problem) checkReached() error {
	tape := engine.NewTape()
	defer tape.Close()
	inputs := make([]*engine.Value, len(p.xs))
	for i, x := range p.xs {
		inputs[i] = tape.Watch("CheckModel", (*engine.Value)(x))
	}
	y := (*engine.Value)(p.f(engine.Convert[tensor.Tensor](inputs)...))
	var missed []string
	for i, gradient := range tape.Backward([]*engine.Value{y}, []*engine.Value{engine.Unit("CheckModel", y)}, inputs) {
		if gradient == nil {
			missed = append(missed, p.names[i])
		}
	}
	if len(missed) > 0 {
		return fmt.Errorf("no gradient reaches %s", strings.Join(missed, ", "))
	}
	return nil
}

// AssertModel fails a test if CheckModel returns an error, and reports whether the check passed.
func AssertModel(t TestingT, model any, loss func(*nn.Pass) *tensor.Tensor, opts ...Option) bool {
	if h, ok := t.(helper); ok {
		h.Helper()
	}
	err := CheckModel(model, loss, opts...)
	if err != nil {
		t.Errorf("%v", err)
	}
	return err == nil
}
