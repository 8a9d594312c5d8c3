package nn

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Parameters lists the parameters in a model's exported fields, slices and maps, in order.
// A shared one appears once. An unexported field with others that are not frozen gets a warning
// through log/slog, unless it has the tag `nn:"-"`.
func Parameters(model any) []*Parameter {
	var parameters []*Parameter
	for _, parameter := range namedParameters("Parameters", model) {
		parameters = append(parameters, parameter)
	}
	return parameters
}

// State returns a snapshot of a model's parameters and buffers, named as in PyTorch's state_dict.
//
// Names join with dots. An element of a slice has its index and one of a map its key. A field has its
// name in snake case, so FC1 is "fc1" and SelfAttn is "self_attn"; an embedded one adds no name.
// The tag `nn:"name"` renames a field, `nn:",inline"` drops its name, and `nn:"-"` hides it.
func State(model any) map[string]*tensor.Tensor {
	state := map[string]*tensor.Tensor{}
	for name, value := range train.SnapshotAll(byName("State", model)) {
		state[name] = wrap(value)
	}
	return state
}

func init() { statedict.Variables = byName }

func byName(op string, model any) map[string]*train.Variable {
	variables := map[string]*train.Variable{}
	for _, m := range auditedMembers(op, model) {
		if other := variables[m.name]; other != nil && other != m.variable {
			panic(fault.New(op, "two members of the model are named %q; rename one with an nn tag", m.name))
		}
		variables[m.name] = m.variable
	}
	return variables
}

// LoadState gives a model the values of a state, converting each tensor to the dtype and device that the
// model has for it. One that needs no converting is not copied: the model shares its memory until the
// first update. If any name is missing, unexpected or misshapen, it lists them all and changes nothing.
// A tied weight needs only one of its names. BatchNorm's num_batches_tracked may be missing, since
// many published weights predate it.
//
// It may be called while other goroutines run the model. A pass that has begun to use the model
// finishes with the old values, and no pass sees a mix.
func LoadState(model any, state map[string]*tensor.Tensor) (err error) {
	const op = "LoadState"
	defer fault.Recover(&err)
	variables := byName(op, model)
	if problems := mismatches(variables, state); problems != "" {
		return fault.New(op, "%s", problems)
	}
	return load(op, variables, state)
}

// LoadPartial is LoadState for the entries that fit, as when a pretrained model gets a new head.
// It returns the names that the model has and did not get, and those of the state that it did not use,
// both sorted. An entry of another shape is skipped, and listed in both.
func LoadPartial(model any, state map[string]*tensor.Tensor) (missing, unexpected []string, err error) {
	const op = "LoadPartial"
	defer fault.Recover(&err)
	variables, fitting := byName(op, model), map[string]*tensor.Tensor{}
	for name, t := range state {
		if v := variables[name]; v != nil && t != nil && slices.Equal(v.ShapeOf(op, unwrap(t)), v.Layout().Shape()) {
			fitting[name] = t
		} else {
			unexpected = append(unexpected, name)
		}
	}
	if err := load(op, variables, fitting); err != nil {
		return nil, nil, err
	}
	missing = missingFrom(fitting, variables)
	for _, name := range unexpected {
		if variables[name] != nil && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	slices.Sort(unexpected)
	return missing, unexpected, nil
}

// load replaces the variables that have an entry, which has their shape.
func load(op string, variables map[string]*train.Variable, state map[string]*tensor.Tensor) error {
	values, sources := map[*train.Variable]*raw.Tensor{}, map[*train.Variable]string{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		v := variables[name]
		if state[name] == nil {
			continue
		}
		next := v.PackedFrom(op, unwrap(state[name]))
		if next == nil {
			next = storedLike(op, state[name], v.Layout())
		}
		if first := values[v]; first != nil && !sameBits(first, next) {
			return fault.New(op, "%q and %q are one tensor in the model, but differ in the state", sources[v], name)
		}
		values[v], sources[v] = next, name
	}
	train.ReplaceAll(values, true)
	return nil
}

// storedLike returns t's elements, row-major, in the dtype and place of like, and in storage that no
// pass recycles. That is t's own if it suits, unless it would keep much unused memory alive.
func storedLike(op string, t *tensor.Tensor, like *raw.Tensor) *raw.Tensor {
	source := unwrap(t).Live(op)
	needed, held := source.Size()*source.DType().Size(), math.MaxInt
	if storage := source.Storage(); storage.Permanent() {
		held = max(storage.Size(), cap(storage.Host))
	}
	if source.DType() == like.DType() && source.Place() == like.Place() && source.Contiguous() && held-needed <= needed/16 {
		return unwrap(t).Detach().Raw()
	}
	return train.Copy(op, unwrap(t), like.DType(), like.Place())
}

func sameBits(a, b *raw.Tensor) bool {
	return bytes.Equal(kernel.OnHost(a).Bytes(), kernel.OnHost(b).Bytes())
}

// missingFrom lists the names whose variables get no value from a state, and need one.
func missingFrom(state map[string]*tensor.Tensor, variables map[string]*train.Variable) (missing []string) {
	given := map[*train.Variable]bool{}
	for name, v := range variables {
		given[v] = given[v] || state[name] != nil
	}
	for name, v := range variables {
		if !given[v] && !strings.HasSuffix("."+name, ".num_batches_tracked") {
			missing = append(missing, name)
		}
	}
	return missing
}

func mismatches(variables map[string]*train.Variable, state map[string]*tensor.Tensor) string {
	var missing, unexpected, misshapen, problems []string
	for _, name := range missingFrom(state, variables) {
		missing = append(missing, fmt.Sprintf("%q", name))
	}
	for name, v := range variables {
		if t, want := state[name], v.Layout().Shape(); t != nil && !slices.Equal(v.ShapeOf("LoadState", unwrap(t)), want) {
			misshapen = append(misshapen, fmt.Sprintf("%q is %v, not %v", name, v.ShapeOf("LoadState", unwrap(t)), want))
		}
	}
	for name := range state {
		if variables[name] == nil {
			unexpected = append(unexpected, fmt.Sprintf("%q", name))
		}
	}
	for kind, names := range map[string][]string{"missing": missing, "unexpected": unexpected, "misshapen": misshapen} {
		if len(names) > 0 {
			slices.Sort(names)
			problems = append(problems, kind+": "+strings.Join(names, ", "))
		}
	}
	slices.Sort(problems)
	return strings.Join(problems, "; ")
}

// To converts a model in place, as Tensor.To does a tensor. The Spec's dtype applies to floats only.
// The running statistics of a half model stay float32, and quantised weights stay so. On an error
// the model is unchanged.
func To(model any, spec tensor.Spec) (err error) {
	const op = "To"
	defer fault.Recover(&err)
	if spec.DType != 0 && !spec.DType.IsFloat() {
		return fault.New(op, "a model's dtype must be a float, not %s", spec.DType)
	}
	place := tensor.Spec{Backend: spec.Backend, Device: spec.Device}
	copies := map[*train.Variable]*raw.Tensor{}
	for _, m := range auditedMembers(op, model) {
		moved := unwrap(wrap(m.variable.Stored()).To(place))
		dtype := moved.DType()
		if dtype.IsFloat() {
			dtype = m.variable.DTypeIn(cmp.Or(spec.DType, dtype))
		}
		copies[m.variable] = train.Copy(op, moved, dtype, moved.Place())
	}
	train.ReplaceAll(copies, false)
	for v := range copies {
		v.SetDecodedType(cmp.Or(spec.DType, v.Layout().DType()))
	}
	return nil
}
