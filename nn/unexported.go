package nn

import (
	"log/slog"
	"reflect"
	"sync"

	"github.com/adjoint-go/adjoint/internal/train"
)

// unexportedField is a field that a walk has passed over, although its type can hold parameters.
type unexportedField struct {
	name  string
	value reflect.Value
}

// auditedMembers is members for an operation that is meant for the whole model. It warns, once, of
// each unexported field with a parameter that is neither frozen nor a member by another way.
func auditedMembers(op string, model any) []member {
	w := walker{open: map[visit]bool{}}
	root := reflect.ValueOf(model)
	w.walk(root, "")
	if len(w.unexported) == 0 {
		return w.found
	}
	known := map[*train.Variable]bool{}
	for _, m := range w.found {
		known[m.variable] = true
	}
	for _, field := range w.unexported {
		if hasNewParameter(field.value, root, known) {
			slog.Warn(op+`: the parameters in an unexported field are not trained, saved or loaded with the model; `+
				"capitalise its name, or else Freeze it or tag it `nn:\"-\"`", "field", field.name)
		}
	}
	return w.found
}

func hasNewParameter(field, root reflect.Value, known map[*train.Variable]bool) (isNew bool) {
	w := walker{open: map[visit]bool{}, private: true}
	if root.Kind() == reflect.Pointer {
		w.root = visit{root.Pointer(), root.Type()}
	}
	w.walk(field, "")
	if w.metRoot { // the field leads to the model's owner, not to a part
		return false
	}
	for _, m := range w.found {
		if m.trained && !known[m.variable] && !m.variable.Frozen() {
			isNew = m.variable.FirstSlip(train.Unexported) || isNew
		}
	}
	return isNew
}

// holders remembers canHoldParameters for each type.
var holders sync.Map

// canHoldParameters keeps a walk out of private state, such as a cache or a logger, which may be
// large or be changing under a lock. An interface counts only if it has a Forward method.
func canHoldParameters(t reflect.Type) bool {
	can, ok := holders.Load(t)
	if !ok {
		can = leadsToParameter(t, map[reflect.Type]bool{})
		holders.Store(t, can)
	}
	return can.(bool)
}

func leadsToParameter(t reflect.Type, seen map[reflect.Type]bool) bool {
	if t == reflect.TypeFor[*Parameter]() {
		return true
	}
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		_, isLayer := t.MethodByName("Forward")
		return isLayer
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return leadsToParameter(t.Elem(), seen)
	case reflect.Struct:
		for i := range t.NumField() {
			if field := t.Field(i); field.Tag.Get("nn") != "-" && leadsToParameter(field.Type, seen) {
				return true
			}
		}
	}
	return false
}
