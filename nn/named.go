package nn

import (
	"iter"
	"reflect"

	"github.com/adjoint-go/adjoint/internal/train"
)

// NamedParameters yields what Parameters lists, with the names that State gives. A shared parameter
// appears once, under its first name.
func NamedParameters(model any) iter.Seq2[string, *Parameter] {
	return namedParameters("NamedParameters", model)
}

func namedParameters(op string, model any) iter.Seq2[string, *Parameter] {
	return func(yield func(string, *Parameter) bool) {
		seen := map[*train.Variable]bool{}
		for _, m := range auditedMembers(op, model) {
			if !m.trained || seen[m.variable] {
				continue
			}
			seen[m.variable] = true
			m.variable.SuggestName(m.name)
			if !yield(m.name, (*Parameter)(m.variable)) {
				return
			}
		}
	}
}

// NamedModules yields a model, under the name "", and then its parts, each before its own parts and
// named as in State. A part is anything with a Forward method, or a struct that holds parameters.
// A type switch tells what it is:
//
//	for name, m := range nn.NamedModules(model) {
//		if linear, ok := m.(*nn.Linear); ok { ... }
//	}
//
// A struct that lies in a field by value is yielded as a pointer to it, if the model is a pointer.
// A shared part appears once, under its first name. A part that adds no name, as an embedded one
// does, has the name of its holder.
func NamedModules(model any) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		seen := map[any]bool{}
		for _, part := range parts(model) {
			m := part.module
			if t := reflect.TypeOf(m); t.Kind() == reflect.Pointer && t.Elem().Size() > 0 {
				if seen[m] {
					continue
				}
				seen[m] = true
			}
			if !yield(part.name, m) {
				return
			}
		}
	}
}

// part is a module under one of its names.
type part struct {
	name   string
	module any
}

// parts lists a model's modules. A shared one appears under each of its names.
func parts(model any) (found []part) {
	w := walker{open: map[visit]bool{}}
	w.meet = func(v reflect.Value, name string) {
		if v.Kind() == reflect.Struct && v.CanAddr() {
			v = v.Addr()
		}
		if v.CanInterface() && (found == nil || isModule(v.Type())) {
			found = append(found, part{name, v.Interface()})
		}
	}
	w.walk(reflect.ValueOf(model), "")
	return found
}

func isModule(t reflect.Type) bool {
	if _, runs := t.MethodByName("Forward"); runs {
		return true
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && canHoldParameters(t)
}
