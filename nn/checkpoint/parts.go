package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

const (
	modelPart  = "model"
	randomPart = "random"
)

// partNames returns the part of a checkpoint that each value has.
func partNames(rest []Stateful) ([]string, error) {
	names, counts := make([]string, len(rest)), map[string]int{}
	for i, value := range rest {
		if v := reflect.ValueOf(value); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			return nil, fmt.Errorf("value %d after the model is nil", i+1)
		}
		kind := "state"
		if named, ok := value.(interface{ StateName() string }); ok {
			kind = named.StateName()
		}
		if kind == "" || kind == modelPart || kind == randomPart || strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			return nil, fmt.Errorf("the StateName of %T is %q; it must be lower-case letters, digits and underscores, and neither %q nor %q",
				value, kind, modelPart, randomPart)
		}
		names[i] = kind + "." + strconv.Itoa(counts[kind])
		counts[kind]++
	}
	return names, nil
}

// modelVariables refuses a model with nothing in it, which would be saved or loaded in vain.
// For a nil model it returns nil.
func modelVariables(model any) (map[string]*train.Variable, error) {
	if model == nil {
		return nil, nil
	}
	variables := statedict.Variables("State", model)
	if len(variables) == 0 {
		return nil, fmt.Errorf("the model, a %T, has no parameters or buffers in exported fields; pass nil for no model", model)
	}
	return variables, nil
}

func capture(model any, rest []Stateful) (c contents, err error) {
	defer fault.Recover(&err)
	names, err := partNames(rest)
	if err != nil {
		return c, err
	}
	variables, err := modelVariables(model)
	if err != nil {
		return c, err
	}
	c = contents{parts: map[string]state{randomPart: {}}, trained: map[string][]string{}}
	if model != nil {
		c.parts[modelPart] = nn.State(model)
		dropQuantizedTies(c.parts[modelPart], variables)
	}
	for i, value := range rest {
		c.parts[names[i]] = value.State()
		if trained := trainedBy(value); trained != nil {
			c.trained[names[i]] = labels(trained, variables)
		}
	}
	for name, stream := range registry.Streams() {
		seed, drawn := stream.Position()
		c.parts[randomPart][name] = tensor.FromSlice([]int64{int64(seed), int64(drawn)})
	}
	return c, nil
}

// dropQuantizedTies keeps only the first name of a tied weight that is quantised, since its size is its point.
func dropQuantizedTies(s state, variables map[string]*train.Variable) {
	seen := map[*train.Variable]bool{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if v := variables[name]; seen[v] {
			delete(s, name)
		} else {
			seen[v] = v.Bits() != 0
		}
	}
}

// restore loads everything or nothing. Only a Stateful can judge its state, so those come first
// and are put back on a failure. The model, which other goroutines may be serving, changes last.
func (c contents) restore(model any, rest []Stateful) (err error) {
	var undo undoLog
	done := false
	defer func() {
		for i := len(undo) - 1; i >= 0 && !done; i-- {
			err = errors.Join(err, undo[i]())
		}
	}()
	defer fault.Recover(&err)

	names, err := partNames(rest)
	if err != nil {
		return err
	}
	variables, err := modelVariables(model)
	if err != nil {
		return err
	}
	if err := errors.Join(c.checkModel(variables), c.checkParts(names), c.checkRandom()); err != nil {
		return err
	}
	for i, value := range rest {
		saved, failure := c.stateFor(names[i], value, variables)
		if failure == nil {
			failure = undo.load(names[i], value, saved)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", names[i], failure))
		}
	}
	if err == nil && model != nil {
		err = nn.LoadState(model, c.parts[modelPart])
	}
	if err != nil {
		return err
	}
	for name, stream := range registry.Streams() {
		if t := c.parts[randomPart][name]; t != nil {
			position := tensor.Values[int64](t)
			stream.MoveTo(uint64(position[0]), uint64(position[1]))
		}
	}
	done = true
	return nil
}

func (c contents) restoreWeights(model any) error {
	if model == nil {
		return errors.New("the model is nil")
	}
	delete(c.parts, randomPart)
	return c.restore(model, nil)
}

// undoLog holds the calls that reverse the loading so far, oldest first.
type undoLog []func() error

// load gives a value its state. The library's optimizers take the tensors over, which saves a copy
// of the new state and one of the old.
func (l *undoLog) load(name string, value Stateful, saved state) error {
	takeOver := statedict.TakeoverOf(value)
	if takeOver == nil {
		previous := maps.Clone(value.State())
		*l = append(*l, func() error { return putBack(name, value, previous) })
		return value.LoadState(saved)
	}
	undo, err := takeOver(saved)
	if err == nil {
		*l = append(*l, func() error {
			undo()
			return nil
		})
	}
	return err
}

// putBack also covers a value that failed halfway, against its contract.
func putBack(name string, value Stateful, previous state) error {
	if err := value.LoadState(previous); err != nil && !maps.EqualFunc(previous, value.State(), sameTensor) {
		return fmt.Errorf("%s has changed, since it refuses its own earlier state: %w", name, err)
	}
	return nil
}

func sameTensor(a, b *tensor.Tensor) bool {
	return a == b || a != nil && b != nil && slices.Equal(a.Shape(), b.Shape()) &&
		slices.Equal(tensor.Values[float64](a), tensor.Values[float64](b))
}

func (c contents) checkModel(variables map[string]*train.Variable) error {
	if variables == nil {
		return nil
	}
	r, stored := statedict.NewReader(c.parts[modelPart]), map[*train.Variable]bool{}
	for name, v := range variables {
		stored[v] = stored[v] || r.Has(name)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if v := variables[name]; r.Has(name) || !stored[v] { // A tied weight needs only one of its names.
			shape := v.Layout().Shape()
			if t := c.parts[modelPart][name]; t != nil && slices.Equal(v.ShapeOf("Load", (*engine.Value)(t)), shape) {
				shape = t.Shape() // a quantised weight is a vector of bytes
			}
			r.Tensor(name, shape...)
		}
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("%s: %w", modelPart, err)
	}
	return nil
}

// checkParts wants all of a kind or none, since with some of them it is unclear which are meant.
func (c contents) checkParts(names []string) error {
	var problems []error
	kinds := map[string]bool{}
	for _, name := range names {
		kind, _, _ := strings.Cut(name, ".")
		if kinds[kind] = true; c.parts[name] == nil {
			problems = append(problems, fmt.Errorf("%s is missing; the file has %s", name, strings.Join(slices.Sorted(maps.Keys(c.parts)), ", ")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.parts)) {
		if kind, _, _ := strings.Cut(name, "."); kinds[kind] && !slices.Contains(names, name) {
			problems = append(problems, fmt.Errorf("%s is unexpected; pass every %s that was saved, or none", name, kind))
		}
	}
	return errors.Join(problems...)
}

func (c contents) checkRandom() error {
	for _, name := range slices.Sorted(maps.Keys(c.parts[randomPart])) {
		if t := c.parts[randomPart][name]; t.DType() != tensor.Int64 || !slices.Equal(t.Shape(), []int{2}) {
			return fmt.Errorf("%s: %q is %s of shape %v, not two int64s", randomPart, name, t.DType(), t.Shape())
		}
	}
	return nil
}
