package train

import (
	"fmt"
	"sync"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Grads is a loss with its gradients. It is immutable.
type Grads struct {
	loss   *engine.Value
	asked  index
	values []*engine.Value // nil where the loss does not depend on the variable
}

// NewGrads returns gradients made by other means. The variables are distinct, and it keeps both slices.
func NewGrads(loss *engine.Value, variables []*Variable, values []*engine.Value) *Grads {
	g := &Grads{loss: loss, values: values, asked: index{variables: variables}}
	g.asked.catchUp()
	return g
}

// Loss returns the loss.
func (g *Grads) Loss() *engine.Value { return g.loss }

// All returns the variables that were asked for and not frozen, with their gradients, of which some
// may be nil. The caller must not change either slice.
func (g *Grads) All() ([]*Variable, []*engine.Value) { return g.asked.variables, g.values }

// Of returns a variable's gradient, or nil if it has none, and whether it is among All.
func (g *Grads) Of(v *Variable) (gradient *engine.Value, asked bool) {
	if i, ok := g.asked.find(v); ok {
		return g.values[i], true
	}
	return nil, false
}

// CheckFinite returns an error that names the first NaN or infinity among the loss and the gradients.
func (g *Grads) CheckFinite(op string) error {
	if allFinite(g.loss, g.values...) {
		return nil
	}
	problem := ""
	if !allFinite(g.loss) {
		problem = fmt.Sprintf("the loss is %v, and ", raw.Read[float64](kernel.OnHost(g.loss.Raw()))[0])
	}
	for i, gradient := range g.values {
		if gradient != nil && !allFinite(gradient) {
			return fault.With(fault.New(op, "%sthe gradient of %s is not finite", problem, Describe(g.asked.variables[i], i)), gradient.Shape())
		}
	}
	return fault.New(op, "%sa step needs a finite one", problem)
}

// Describe names a parameter in a message: by its name in the model, or else by its position in a list.
func Describe(v *Variable, position int) string {
	if name := v.Name(); name != "" {
		return fmt.Sprintf("parameter %q", name)
	}
	return fmt.Sprintf("parameter %d", position)
}

// setFlags holds Bool tensors that a check has left true.
var setFlags sync.Pool

// allFinite skips nil values after the first, and waits for the device once for each run of values in one place.
func allFinite(first *engine.Value, rest ...*engine.Value) bool {
	flag, _ := setFlags.Get().(*raw.Tensor)
	if flag == nil || flag.Place() != first.Place() {
		flag = kernel.Compute(kernel.Fill{Value: 1}, engine.Allocate("Step", first.Place(), raw.Bool))
	}
	args, count := kernel.Args{In: kernel.In{first.Raw()}, Out: kernel.Out{flag}}, 1
	for ; len(rest) > 0 && (rest[0] == nil || rest[0].Raw().Place() == flag.Place()); rest = rest[1:] {
		if rest[0] == nil {
			continue
		}
		if count == len(args.In) {
			kernel.Run(kernel.Finite{}, args)
			args.In, count = kernel.In{}, 0
		}
		args.In[count] = rest[0].Raw()
		count++
	}
	kernel.Run(kernel.Finite{}, args)
	if !raw.Data[bool](kernel.OnHost(flag))[0] {
		return false
	}
	setFlags.Put(flag)
	return len(rest) == 0 || allFinite(rest[0], rest[1:]...)
}
