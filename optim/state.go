package optim

import (
	"math"
	"slices"
	"strconv"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// maxCount bounds a loaded counter so that it can go on counting.
const maxCount = math.MaxInt / 2

// StateName returns "optimizer", the part of a checkpoint that holds the state.
func (o *optimizer) StateName() string { return "optimizer" }

// State returns a copy of all that the optimizer has learnt: "rate", and under each parameter's
// position in Parameters its "step" and moments, with PyTorch's names, as in "0.exp_avg".
// A half parameter also has its float32 value there, as "master". Options are not state: they come from the constructor.
func (o *optimizer) State() map[string]*tensor.Tensor {
	const op = "State"
	o.mu.Lock()
	defer o.endStep()
	snapshot := func(t *raw.Tensor) *tensor.Tensor {
		return (*tensor.Tensor)(engine.Wrap(train.Copy(op, engine.Wrap(t), t.DType(), t.Place())))
	}
	state := map[string]*tensor.Tensor{"rate": tensor.Scalar(o.rate)}
	o.scaler.save(state)
	if o.pending > 0 {
		state["accumulated"], state["accumulate"] = tensor.Scalar(o.pending), tensor.Scalar(o.treatment.accumulate)
	}
	for i, v := range o.variables {
		s, prefix := &o.slots[i], strconv.Itoa(i)+"."
		state[prefix+"step"] = tensor.Scalar(s.steps)
		if s.summing {
			state[prefix+"grad_sum"] = snapshot(o.scratch.Whole(s.sum, v.Layout().Shape()))
		}
		if s.steps == 0 {
			continue
		}
		o.prepare(op, s, v) // a schedule may have brought momentum in since the last step
		if s.master.weights != nil {
			state[prefix+"master"] = snapshot(s.master.weights.Layout())
		}
		names, _ := o.rule.moments(&s.group.scheduled)
		for k, moment := range s.moments {
			if moment != nil {
				state[prefix+names[k]] = snapshot(moment)
			}
		}
	}
	return state
}

// LoadState copies in a State, converted to each parameter's dtype and device. If any entry is
// missing, unexpected, misshapen or invalid, it lists them all and changes nothing.
func (o *optimizer) LoadState(state map[string]*tensor.Tensor) error {
	_, err := o.load(state, false)
	return err
}

func init() {
	statedict.RegisterTakeover(func(o *SGD) statedict.Takeover { return o.takeOver })
	statedict.RegisterTakeover(func(o *Adam) statedict.Takeover { return o.takeOver })
	statedict.RegisterTakeover(func(o *AdamW) statedict.Takeover { return o.takeOver })
	statedict.RegisterTakeover(func(o *RMSProp) statedict.Takeover { return o.takeOver })
	statedict.RegisterTakeover(func(o *Adagrad) statedict.Takeover { return o.takeOver })
	statedict.RegisterTakeover(func(o *ownOptimizer) statedict.Takeover { return o.takeOver })
	statedict.RegisterTakeover(func(o *LBFGS) statedict.Takeover { return o.takeOver })
}

func (o *optimizer) takeOver(state map[string]*tensor.Tensor) (undo func(), err error) {
	return o.load(state, true)
}

// load replaces the state. Steps write to it in place, so it copies the tensors unless they are owned.
func (o *optimizer) load(state map[string]*tensor.Tensor, owned bool) (undo func(), err error) {
	defer fault.Recover(&err)
	o.mu.Lock()
	defer o.mu.Unlock()
	r := statedict.NewReader(state)
	rate := r.Float("rate")
	if !(rate >= 0) || math.IsInf(rate, 1) {
		r.Refuse("rate", "is %v", rate)
	}
	pending := 0
	if r.Has("accumulated") {
		saved := r.Count("accumulate", maxCount)
		if pending = r.Count("accumulated", max(saved-1, 0)); saved != o.treatment.accumulate {
			r.Refuse("accumulate", "is %d, unlike this optimizer's Accumulate; call Flush before saving to change it", saved)
		}
	}
	scaler, slots := readScaler(r, o.treatment.products), slices.Clone(o.slots)
	for i, v := range o.variables {
		slots[i] = o.readSlot(r, strconv.Itoa(i)+".", slots[i].group, v.Layout(), pending > 0, owned)
	}
	if err := r.Err(); err != nil {
		return nil, fault.New("LoadState", "%w", err)
	}
	swap := func() {
		o.rate, rate = rate, o.rate
		o.pending, pending = pending, o.pending
		o.scaler, scaler = scaler, o.scaler
		o.slots, slots = slots, o.slots
		o.reschedule()
	}
	swap()
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		swap()
	}, nil
}

func (o *optimizer) readSlot(r *statedict.Reader, prefix string, g *group, weights *raw.Tensor, accumulating, owned bool) slot {
	read := func(name string) *raw.Tensor {
		t := r.Tensor(prefix+name, weights.Shape()...)
		if t == nil {
			return nil
		}
		if !t.DType().IsFloat() {
			r.Refuse(prefix+name, "is %s, not a float", t.DType())
		}
		value, dtype := (*engine.Value)(t), ops.ComputeType(weights.DType())
		if owned && value.DType() == dtype && value.Place() == weights.Place() {
			return value.Raw()
		}
		return train.Copy("LoadState", value, dtype, weights.Place())
	}
	s := slot{group: g, steps: r.Count(prefix+"step", maxCount)}
	names, used := o.rule.moments(&g.scheduled)
	s.moments = make([]*raw.Tensor, len(names))
	for k, name := range names {
		// One that is not in use is taken too, since a schedule that needs it may be made later.
		if used[k] && s.steps > 0 || r.Has(prefix+name) {
			s.moments[k] = read(name)
		}
	}
	if r.Has(prefix + "master") {
		if weights := read("master"); weights != nil {
			s.master.weights = train.Holding(weights)
		}
	}
	if accumulating && r.Has(prefix+"grad_sum") {
		s.sum.Values, s.summing = read("grad_sum"), true
	}
	return s
}
