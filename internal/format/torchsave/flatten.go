package torchsave

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/pickle"
)

// A pickle can refer to one list many times, so a few bytes can describe a vast tree.
const (
	maxDepth     = 200
	maxVisits    = 2 * pickle.MaxOperations
	maxTensors   = 1 << 18
	maxNameBytes = 32 << 20
)

type namedTensor struct {
	name string
	call *pickle.Object
}

type flattener struct {
	tensors           []namedTensor
	names             map[string]bool
	path              []pickle.Value
	ancestors         []*pickle.Object
	barren            map[*pickle.Object]bool // For each object searched already, whether it held no tensor.
	skipped           pickle.Value            // The class of some object that was passed over.
	visits, nameBytes int
}

// flatten lists the tensors in nested dictionaries, lists and tuples. Other values are skipped,
// unless that would lose a tensor.
func flatten(root pickle.Value) ([]namedTensor, error) {
	if count(root, map[*pickle.Object]int{}, 0) > maxTensors {
		return nil, fmt.Errorf("the pickle names more than the limit of %d tensors", maxTensors)
	}
	f := flattener{names: map[string]bool{}, barren: map[*pickle.Object]bool{}}
	if err := f.visit(root); err != nil {
		return nil, err
	}
	if len(f.tensors) == 0 && f.skipped != nil {
		return nil, fmt.Errorf("it holds no tensor, only Python objects such as %s, which are never run", describe(f.skipped))
	}
	return f.tensors, nil
}

// count finds how many tensors a value unfolds to, without unfolding it. It stops past maxTensors.
func count(v pickle.Value, known map[*pickle.Object]int, depth int) int {
	o, ok := v.(*pickle.Object)
	if !ok || depth > maxDepth {
		return 0
	}
	if tensorCall(o) != nil {
		return 1
	}
	n, seen := known[o]
	if seen || len(o.Items)+len(o.Entries) == 0 {
		return n
	}
	known[o] = 0 // What a cycle adds.
	for _, item := range o.Items {
		n = min(n+count(item, known, depth+1), maxTensors+1)
	}
	for _, e := range o.Entries {
		n = min(n+count(e.Value, known, depth+1), maxTensors+1)
	}
	known[o] = n
	return n
}

func (f *flattener) visit(v pickle.Value) error {
	if f.visits++; f.visits > maxVisits {
		return fmt.Errorf("the pickle unfolds to more than the limit of %d values", maxVisits)
	}
	if _, ok := v.(*pickle.Persistent); ok {
		return fmt.Errorf("%s is a bare storage, not a tensor", f.place())
	}
	o, ok := v.(*pickle.Object)
	if !ok || o.Class == nil && len(o.Items)+len(o.Entries) == 0 || f.barren[o] || slices.Contains(f.ancestors, o) {
		return nil
	}
	if call := tensorCall(o); call != nil {
		f.barren[o] = false
		return f.add(call)
	}
	if len(f.ancestors) == maxDepth {
		return fmt.Errorf("the pickle nests deeper than the limit of %d", maxDepth)
	}
	f.ancestors = append(f.ancestors, o)
	defer func() { f.ancestors = f.ancestors[:len(f.ancestors)-1] }()

	before := len(f.tensors)
	for i, item := range o.Items {
		if err := f.descend(pickle.Int(i), item); err != nil {
			return err
		}
	}
	for _, e := range o.Entries {
		if err := f.descend(e.Key, e.Value); err != nil {
			return err
		}
	}
	if err := f.checkRest(o); err != nil {
		return err
	}
	f.barren[o] = len(f.tensors) == before
	return nil
}

func (f *flattener) descend(key, v pickle.Value) error {
	f.path = append(f.path, key)
	err := f.visit(v)
	f.path = f.path[:len(f.path)-1]
	return err
}

// checkRest handles what an instance of a class has besides items and entries.
func (f *flattener) checkRest(o *pickle.Object) error {
	if o.Class == nil || len(o.Entries) > 0 { // A dictionary's attributes are metadata, or repeat its entries.
		return nil
	}
	if o.Class == pickle.Global("collections.OrderedDict") {
		return f.visitPairs(pickle.Items(o.Args))
	}
	f.skipped = o.Class
	if class, _ := o.Class.(pickle.Global); strings.HasPrefix(string(class), "torch._utils._rebuild_") {
		return fmt.Errorf("%s is a kind of tensor that is not supported (%s): save it as a dense one with values", f.place(), class)
	}
	if f.reachesStorage(o.Args, o.State) {
		return fmt.Errorf("%s is a pickled %s, which only Python can rebuild: save its state_dict() or a dictionary of its tensors",
			f.place(), describe(o.Class))
	}
	return nil
}

// visitPairs reads the arguments of an OrderedDict from Python 2: one list of [key, value] lists.
func (f *flattener) visitPairs(args []pickle.Value) error {
	if len(args) == 0 {
		return nil
	}
	for _, item := range pickle.Items(args[0]) {
		pair := pickle.Items(item)
		if len(pair) != 2 {
			return fmt.Errorf("%s is a corrupt OrderedDict", f.place())
		}
		if err := f.descend(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// reachesStorage searches without recursion, and each object once per file: a hit ends the read.
func (f *flattener) reachesStorage(pending ...pickle.Value) bool {
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch v := v.(type) {
		case *pickle.Persistent:
			return true
		case *pickle.Object:
			if _, visited := f.barren[v]; visited || slices.Contains(f.ancestors, v) {
				continue // Its tensors, if any, have names already.
			}
			f.barren[v] = true
			pending = append(append(pending, v.Args, v.State), v.Items...)
			for _, e := range v.Entries {
				pending = append(pending, e.Value)
			}
		}
	}
	return false
}

func (f *flattener) add(call *pickle.Object) error {
	if len(f.tensors) == maxTensors {
		return fmt.Errorf("the pickle names more than the limit of %d tensors", maxTensors)
	}
	parts := make([]string, len(f.path))
	for i, key := range f.path {
		var ok bool
		if parts[i], ok = keyText(key); !ok {
			return fmt.Errorf("%s has a key that is neither a string nor a number", f.place())
		}
		if f.nameBytes += len(parts[i]) + 1; f.nameBytes > maxNameBytes {
			return fmt.Errorf("the tensors' names exceed the limit of %d bytes", maxNameBytes)
		}
	}
	name := strings.Join(parts, ".")
	if f.names[name] {
		return fmt.Errorf("two tensors flatten to the name %.200q", name)
	}
	f.names[name] = true
	f.tensors = append(f.tensors, namedTensor{name, call})
	return nil
}

// place names the value being visited, for a message.
func (f *flattener) place() string {
	if len(f.path) == 0 {
		return "the saved value"
	}
	parts := make([]string, len(f.path))
	for i, key := range f.path {
		text, _ := keyText(key)
		parts[i] = fmt.Sprintf("%.100s", text)
	}
	return fmt.Sprintf("entry %q", strings.Join(parts, "."))
}

func keyText(key pickle.Value) (string, bool) {
	switch key := key.(type) {
	case pickle.String:
		return string(key), true
	case pickle.Int:
		return strconv.FormatInt(int64(key), 10), true
	case pickle.Float:
		return strconv.FormatFloat(float64(key), 'g', -1, 64), true
	}
	return "?", false
}

func describe(class pickle.Value) string {
	if name, ok := class.(pickle.Global); ok {
		return strconv.Quote(string(name))
	}
	return "object"
}
