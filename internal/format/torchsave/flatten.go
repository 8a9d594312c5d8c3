package torchsave

import (
	"fmt"
	"slices"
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
	barren            map[*pickle.Object]bool // For each object visited already, whether it held no tensor.
	searched          map[*pickle.Object]bool // The objects in which reachesStorage found nothing.
	skipped           *pickle.Object          // Some instance of a class that was met.
	visits, nameBytes int
}

// flatten lists the tensors in nested containers and in the attributes of objects. Other values are
// skipped, unless that would lose a tensor.
func flatten(root pickle.Value) ([]namedTensor, error) {
	if count(root, map[*pickle.Object]int{}, 0) > maxTensors {
		return nil, fmt.Errorf("the pickle names more than the limit of %d tensors", maxTensors)
	}
	f := flattener{names: map[string]bool{}, barren: map[*pickle.Object]bool{}, searched: map[*pickle.Object]bool{}}
	if err := f.visit(root); err != nil {
		return nil, err
	}
	if len(f.tensors) == 0 && f.skipped != nil {
		return nil, fmt.Errorf("it holds no tensor, only Python objects such as %q, which are never run", className(f.skipped))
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
	f.visits++
	if f.visits > maxVisits {
		return fmt.Errorf("the pickle unfolds to more than the limit of %d values", maxVisits)
	}
	if isStorage(v) {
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
	if err := f.visitRest(o); err != nil {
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

// visitRest handles what an instance of a class has besides items and entries.
func (f *flattener) visitRest(o *pickle.Object) error {
	if o.Class == nil || len(o.Entries) > 0 { // A dictionary's attributes are metadata, or repeat its entries.
		return nil
	}
	class := className(o)
	if class == "collections.OrderedDict" {
		return f.visitPairs(pickle.Items(o.Args))
	}
	f.skipped = o
	if strings.HasPrefix(class, "torch._utils._rebuild_") {
		return fmt.Errorf("%s is a kind of tensor that is not supported (%s): save it as a dense one with values", f.place(), class)
	}
	if inside := contents(o); inside != nil {
		return f.visit(inside)
	}
	inArguments := f.reachesStorage(o.Args)
	if !inArguments && !f.reachesStorage(o.State) {
		return nil
	}
	if inArguments || hasStateDict(o) {
		return fmt.Errorf("%s is a pickled %q, which only Python can rebuild: save its state_dict() or a dictionary of its tensors", f.place(), class)
	}
	return f.visit(attributes(o))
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

// reachesStorage reports whether a value holds a tensor that has no name yet. It searches without
// recursion, since the objects that are only skipped may nest to any depth.
func (f *flattener) reachesStorage(start pickle.Value) bool {
	var met []*pickle.Object
	for pending := []pickle.Value{start}; len(pending) > 0; f.visits++ {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if isStorage(v) {
			for _, o := range met {
				delete(f.searched, o)
			}
			return true
		}
		o, ok := v.(*pickle.Object)
		if _, visited := f.barren[o]; !ok || visited || f.searched[o] || slices.Contains(f.ancestors, o) {
			continue // Its tensors, if any, have names already.
		}
		f.searched[o], met = true, append(met, o)
		pending = append(append(pending, o.Args, o.State), o.Items...)
		for _, e := range o.Entries {
			pending = append(pending, e.Value)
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
			return fmt.Errorf("%s has a key that gives no name: use a string or a number", f.place())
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
