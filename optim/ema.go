package optim

import (
	"sync"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// EMA keeps an exponential moving average of a model's parameters, which often predicts better than
// the last weights do. It is safe for concurrent use, and package nn/checkpoint saves it.
type EMA struct {
	decay     float64
	names     []string
	variables []*train.Variable

	mu       sync.Mutex
	averages []*train.Variable // float32 at least; nil for a parameter that no Update has found thawed
}

// NewEMA returns an average that keeps the share decay of itself at each Update, such as 0.999.
// Buffers, such as BatchNorm's statistics, are not averaged.
func NewEMA(model any, decay float64) *EMA {
	const op = "NewEMA"
	e := &EMA{decay: within(op, "the decay", decay, 1)}
	for name, p := range nn.NamedParameters(model) {
		e.names, e.variables = append(e.names, name), append(e.variables, (*train.Variable)(p))
	}
	if len(e.variables) == 0 {
		panic(fault.New(op, "the model has no parameters in exported fields"))
	}
	e.averages = make([]*train.Variable, len(e.variables))
	return e
}

// Update moves the average towards the present weights. Call it after each step. The first call
// copies them. A parameter that has been frozen all along costs neither time nor memory.
func (e *EMA) Update() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, v := range e.variables {
		if e.averages[i] != nil || !v.Frozen() {
			v.Read(func(weights *raw.Tensor) { e.update(i, weights) })
		}
	}
}

func (e *EMA) update(i int, weights *raw.Tensor) {
	const op = "Update"
	dtype, place := ops.ComputeType(weights.DType()), weights.Place()
	if e.averages[i] == nil {
		e.averages[i] = train.Holding(train.Copy(op, engine.Wrap(weights), dtype, place))
		return
	}
	held := e.averages[i].Layout()
	if moved := matched(op, held, weights, 0); moved != held {
		e.averages[i] = train.Holding(moved)
	}
	var scratch train.Scratch
	defer scratch.Release()
	weights = scratch.Convert(weights, place, dtype)
	// With these settings, SGD's one pass over memory adds (1 - decay)·(weights - average).
	step := kernel.SGD{Rate: e.decay - 1, WeightDecay: -1}
	e.averages[i].Update(func(next, present *raw.Tensor) {
		kernel.Run(step, kernel.Args{In: kernel.In{present, weights}, Out: kernel.Out{next}})
	})
}

// Values returns the averages, each in its parameter's dtype. Give them to Pass.With to evaluate
// the averaged model, or to each parameter's Set to keep it.
func (e *EMA) Values() map[*nn.Parameter]*tensor.Tensor {
	e.mu.Lock()
	defer e.mu.Unlock()
	values := map[*nn.Parameter]*tensor.Tensor{}
	for i, average := range e.averages {
		if v := e.variables[i]; average != nil {
			layout := v.Layout()
			values[(*nn.Parameter)(v)] = (*tensor.Tensor)(ops.Cast(ops.Move(average.Snapshot(), layout.Place()), layout.DType()))
		}
	}
	return values
}

// averageCount names the entry that tells a parameter with no average from one that a state has lost.
const averageCount = "#averages"

// StateName returns "ema", the part of a checkpoint that holds the state.
func (*EMA) StateName() string { return "ema" }

// State returns the averages under nn.State's names, and their number as "#averages".
func (e *EMA) State() map[string]*tensor.Tensor {
	e.mu.Lock()
	defer e.mu.Unlock()
	state := map[string]*tensor.Tensor{}
	for i, average := range e.averages {
		if average != nil {
			state[e.names[i]] = (*tensor.Tensor)(average.Snapshot())
		}
	}
	state[averageCount] = tensor.Scalar(len(state))
	return state
}

// LoadState copies in a State. If any entry is missing, unexpected or misshapen, it changes nothing.
func (e *EMA) LoadState(state map[string]*tensor.Tensor) (err error) {
	const op = "LoadState"
	defer fault.Recover(&err)
	r := statedict.NewReader(state)
	averages, found := make([]*train.Variable, len(e.variables)), 0
	for i, name := range e.names {
		if !r.Has(name) {
			continue
		}
		found++
		layout := e.variables[i].Layout()
		if t := r.Tensor(name, layout.Shape()...); t != nil {
			averages[i] = train.Holding(train.Copy(op, (*engine.Value)(t), ops.ComputeType(layout.DType()), layout.Place()))
		}
	}
	if count := r.Count(averageCount, maxCount); count != found {
		r.Refuse(averageCount, "is %d, but %d of the model's parameters have one", count, found)
	}
	if err := r.Err(); err != nil {
		return fault.New(op, "%w", err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.averages = averages
	return nil
}
