package nn

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// member is a parameter or a buffer under one of its names.
type member struct {
	name     string
	variable *train.Variable
	trained  bool
	linear   *string // if it is the weight of a Linear, that layer's name
	table    bool    // it is the weight of an Embedding
	adapts   bool    // it belongs to an adapter
}

// members lists a model's parameters and buffers in the order of its fields. A shared one appears
// under each of its names.
func members(model any) []member {
	w := walker{open: map[visit]bool{}}
	w.walk(reflect.ValueOf(model), "")
	return w.found
}

type walker struct {
	found []member
	open  map[visit]bool // the references on the way here, so that a cycle ends

	unexported []unexportedField

	// meet, if set, is told of each value other than a reference, a parameter, a buffer or a tensor.
	meet func(v reflect.Value, name string)

	// A private walk also enters unexported fields, and notes whether it comes back to the model.
	private bool
	root    visit
	metRoot bool
}

type visit struct {
	address uintptr
	kind    reflect.Type
}

func (w *walker) walk(v reflect.Value, name string) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		at := visit{v.Pointer(), v.Type()}
		if v.IsNil() || w.open[at] {
			return
		}
		if at == w.root {
			w.metRoot = true
			return
		}
		w.open[at] = true
		defer delete(w.open, at)
	}
	if w.meet != nil && v.IsValid() && v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
		w.meet(v, name)
	}
	switch v.Kind() {
	case reflect.Pointer:
		w.pointer(v, name)
	case reflect.Interface:
		w.walk(v.Elem(), name)
	case reflect.Struct:
		first := len(w.found)
		w.fields(v, name)
		if v.Type() == reflect.TypeFor[Linear]() && !v.Field(0).IsNil() {
			w.linear(&w.found[first], name)
		}
		if v.Type() == reflect.TypeFor[Embedding]() && !v.Field(0).IsNil() {
			w.found[first].table = true
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() >= reflect.Array; i++ { // numbers hold nothing
			w.walk(v.Index(i), join(name, strconv.Itoa(i)))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			w.walk(v.MapIndex(key), join(name, fmt.Sprint(key)))
		}
	}
}

func (w *walker) pointer(v reflect.Value, name string) {
	switch v.Type() {
	case reflect.TypeFor[*Parameter](), reflect.TypeFor[*Buffer]():
		w.found = append(w.found, member{name: name, variable: (*train.Variable)(v.UnsafePointer()), trained: v.Type() == reflect.TypeFor[*Parameter]()})
	case reflect.TypeFor[*tensor.Tensor]():
	default:
		w.walk(v.Elem(), name)
	}
}

// linear notes that a member is the weight of a Linear, and adds the parameters of its adapter.
func (w *walker) linear(weight *member, name string) {
	weight.linear = &name
	if a := weight.variable.Adapter(); a != nil {
		w.found = append(w.found,
			member{name: join(name, "lora_A.weight"), variable: a.A, trained: true, adapts: true},
			member{name: join(name, "lora_B.weight"), variable: a.B, trained: true, adapts: true})
	}
}

func (w *walker) fields(v reflect.Value, name string) {
	for i := range v.NumField() {
		field := v.Type().Field(i)
		switch tag := field.Tag.Get("nn"); {
		case tag == "-" || w.private && !canHoldParameters(field.Type):
		case !field.IsExported() && !field.Anonymous && !w.private:
			if canHoldParameters(field.Type) {
				w.unexported = append(w.unexported, unexportedField{join(v.Type().Name(), field.Name), v.Field(i)})
			}
		case tag == ",inline" || tag == "" && field.Anonymous:
			w.walk(v.Field(i), name)
		default:
			w.walk(v.Field(i), join(name, cmp.Or(tag, snakeCase(field.Name))))
		}
	}
}

func join(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + "." + name
}

// snakeCase turns FC1 into fc1, RunningMean into running_mean, and LMHead into lm_head.
func snakeCase(name string) string {
	var b strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) {
			startsWord := i+1 < len(letters) && unicode.IsLower(letters[i+1])
			if previous := letters[i-1]; previous != '_' && (unicode.IsLower(previous) || startsWord) {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
