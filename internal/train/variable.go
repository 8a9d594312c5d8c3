// Package train holds the state of a model and the passes that use it. Packages nn and optim are
// its public face: their Parameter, Buffer, Pass and Grads are defined as the types here.
package train

import (
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Variable is a tensor that changes. Readers never see it change: an update is made in place only
// while nobody holds the present version, and otherwise makes a new one.
type Variable fields

// fields has a name so that the constraint of Variables can refer to it.
type fields = struct {
	mu      sync.Mutex
	current atomic.Pointer[version] // changes under mu
	changes atomic.Uint64           // counts them, and updates in place
	name    string
	frozen  atomic.Bool
	sparse  atomic.Bool
	adapter atomic.Pointer[Adapter]
	running bool // it is an average over many passes

	slips    atomic.Uint32 // those that have had their warning
	lastRead atomic.Uint64 // the event of the last call of Constant
	made     uint64        // the event of NewParameter
}

type version struct {
	tensor  *raw.Tensor   // row-major
	floats  *raw.Tensor   // if the tensor is packed, the layout of what it stands for
	readers atomic.Int64  // passes that borrow it, plus snapshots, which never give it back
	cut     engine.Cut    // set if the tensor is a copy of one that was being differentiated
	stamp   atomic.Uint64 // 0 until someone asks, and again after an update in place
}

var lastStamp atomic.Uint64

// stamped returns a number that stands for the elements of a version that the caller holds.
func (v *version) stamped() uint64 {
	if v.stamp.Load() == 0 {
		v.stamp.CompareAndSwap(0, lastStamp.Add(1))
	}
	return v.stamp.Load()
}

// NewVariable returns a variable that starts as a copy of value.
func NewVariable(op string, value *engine.Value) *Variable {
	return Holding(Copy(op, value, value.DType(), value.Place()))
}

// NewStatistic is NewVariable for an average over many passes, which a half float could not follow.
func NewStatistic(op string, value *engine.Value) *Variable {
	v := Holding(Copy(op, value, max(value.DType(), raw.Float32), value.Place()))
	v.running = true
	return v
}

// DTypeIn returns the dtype that a float variable has in a model of some dtype.
func (v *Variable) DTypeIn(model raw.DType) raw.DType {
	if v.running {
		return max(model, raw.Float32)
	}
	return model
}

// Holding returns a variable whose value is t, a result of Copy.
func Holding(t *raw.Tensor) *Variable {
	v := new(Variable)
	v.Replace(t, 0)
	return v
}

// Copy returns value's elements, row-major, in storage that belongs to no pass.
func Copy(op string, value *engine.Value, dtype raw.DType, place *raw.Place) (out *raw.Tensor) {
	value.Borrow(op, func(source *raw.Tensor) {
		out = engine.Allocate(op, place, dtype, source.Shape()...)
		CopyInto(out, source)
	})
	return out
}

// lock takes the mutex of a variable that has a value.
func (v *Variable) lock() {
	v.version()
	v.mu.Lock()
}

func (v *Variable) version() *version {
	if v == nil {
		panic(fault.New("Parameter", "the parameter is nil"))
	}
	current := v.current.Load()
	if current == nil {
		panic(fault.New("Parameter", "the parameter has no value; make it with a constructor"))
	}
	return current
}

func (v *Variable) acquire() *version {
	v.lock()
	current := v.current.Load()
	current.readers.Add(1)
	v.mu.Unlock()
	return current
}

// Snapshot returns the present value, which no later update changes.
func (v *Variable) Snapshot() *engine.Value { return v.decoded(v.Stored()) }

// Stored is Snapshot that leaves a quantised value packed.
func (v *Variable) Stored() *engine.Value { return engine.Wrap(v.acquire().tensor) }

// Read lends the present value to use. Unlike a snapshot, that costs the next update no copy.
func (v *Variable) Read(use func(*raw.Tensor)) {
	held := v.acquire()
	defer held.readers.Add(-1)
	if held.floats != nil {
		use(v.decoded(engine.Wrap(held.tensor)).Raw())
		return
	}
	use(held.tensor)
}

// Layout returns the present value for its shape, dtype and place. Its elements must not be read.
func (v *Variable) Layout() *raw.Tensor { return v.version().layout() }

// Replace makes t, a result of Copy or Pack, the value.
func (v *Variable) Replace(t *raw.Tensor, cut engine.Cut) {
	v.replace(&version{tensor: t, cut: cut}, false)
}

func (v *Variable) replace(next *version, shared bool) {
	if shared {
		next.readers.Add(1)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if old := v.current.Load(); old != nil && isPacked(next.tensor, old.layout()) {
		next.floats = floatsOf(next.tensor, old.layout().DType(), old.layout().Shape())
		v.frozen.Store(true)
	}
	v.current.Store(next)
	v.changes.Add(1)
}

// Changes returns a number that differs after each change of the value.
func (v *Variable) Changes() uint64 { return v.changes.Load() }

// Update has step write the next value from the present one. The two may be the same tensor.
func (v *Variable) Update(step func(next, present *raw.Tensor)) {
	v.lock()
	defer v.mu.Unlock()
	current := v.current.Load()
	if current.floats != nil {
		panic(fault.New("Step", "the parameter %q is quantised, and cannot be trained", v.name))
	}
	t := current.tensor
	v.changes.Add(1)
	if current.readers.Load() == 0 {
		current.stamp.Store(0)
		step(t, t)
		return
	}
	next := &version{tensor: engine.Allocate("Step", t.Place(), t.DType(), t.Shape()...)}
	step(next.tensor, t)
	v.current.Store(next)
}

func (v *Variable) assign(t *raw.Tensor) {
	v.Update(func(next, _ *raw.Tensor) {
		kernel.Run(kernel.Copy{}, kernel.Args{In: kernel.In{t}, Out: kernel.Out{next}})
	})
}

// Name returns the variable's name in a model, for messages.
func (v *Variable) Name() string {
	v.lock()
	defer v.mu.Unlock()
	return v.name
}

// SuggestName records a name for messages, unless it is only the tail of the present one, as it is
// when a part of the model is walked.
func (v *Variable) SuggestName(name string) {
	v.lock()
	defer v.mu.Unlock()
	if !strings.HasSuffix(v.name, name) {
		v.name = name
	}
}

// Frozen reports whether passes treat the variable as a constant even when its gradient is asked for.
func (v *Variable) Frozen() bool { return v != nil && v.frozen.Load() }

// SetFrozen changes what Frozen reports, except that a quantised variable stays frozen.
func (v *Variable) SetFrozen(frozen bool) {
	current := v.current.Load()
	v.frozen.Store(frozen || current != nil && current.floats != nil)
}

// Sparse reports whether optimizers leave alone the rows of the variable whose gradient is zero.
func (v *Variable) Sparse() bool { return v.sparse.Load() }

// SetSparse changes what Sparse reports.
func (v *Variable) SetSparse(sparse bool) { v.sparse.Store(sparse) }

// Variables views a slice of pointers to a type defined as Variable as pointers to Variable.
func Variables[V ~fields](list []*V) []*Variable {
	return unsafe.Slice((**Variable)(unsafe.Pointer(unsafe.SliceData(list))), len(list))
}
