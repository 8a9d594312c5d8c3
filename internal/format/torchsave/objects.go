package torchsave

import (
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/pickle"
)

// This file knows where Python's classes put their contents in a pickle.

// className returns the class or function that rebuilds an object, by its name in Python 3 and NumPy 2.
func className(o *pickle.Object) string {
	class := o.Class
	if p, ok := class.(*pickle.Persistent); ok && !isStorage(p) {
		class = item(p.ID, 1)
	}
	name, ok := class.(pickle.Global)
	if !ok {
		return "object"
	}
	return modernNames.Replace(string(name))
}

var modernNames = strings.NewReplacer("__builtin__.", "builtins.", "numpy.core.", "numpy._core.",
	"UserDict.IterableUserDict", "collections.UserDict", "UserDict.", "collections.", "UserList.", "collections.")

// isStorage tells a storage from a module's class, to which the old format refers in the same way.
func isStorage(v pickle.Value) bool {
	p, ok := v.(*pickle.Persistent)
	return ok && item(p.ID, 0) != pickle.String("module")
}

// item returns an item of a tuple or list, or nil if there is none.
func item(v pickle.Value, i int) pickle.Value {
	items := pickle.Items(v)
	if i >= len(items) {
		return nil
	}
	return items[i]
}

// entry returns the value of a key in a dictionary, or nil if there is none.
func entry(v pickle.Value, key pickle.String) pickle.Value {
	o, ok := v.(*pickle.Object)
	if !ok {
		return nil
	}
	i := slices.IndexFunc(o.Entries, func(e pickle.Entry) bool { return e.Key == key })
	if i < 0 {
		return nil
	}
	return o.Entries[i].Value
}

// contents returns the plain tuple, list or dictionary that a container wraps, or nil for any other object.
func contents(o *pickle.Object) pickle.Value {
	switch class := className(o); {
	case class == "builtins.set", class == "builtins.frozenset", class == "collections.Counter", strings.HasPrefix(class, "torch.return_types."):
		return item(o.Args, 0)
	case class == "collections.deque" && len(o.Items) == 0: // Python 2 passes the items.
		return item(o.Args, 0)
	case class == "collections.UserDict", class == "collections.UserList":
		return entry(o.State, "data")
	case class == "numpy._core.multiarray._reconstruct":
		// The state is (version, shape, dtype, is Fortran, data), and the data of objects a flat list.
		if data, ok := item(o.State, 4).(*pickle.Object); ok && data.Class == nil {
			return data
		}
	case o.New && o.State == nil: // A named tuple.
		return o.Args
	}
	return nil
}

// hasStateDict reports whether an object is a module or another of PyTorch's own. Its attributes
// would not have the names that its user knows, and may be mere parts of a tensor.
func hasStateDict(o *pickle.Object) bool {
	return strings.HasPrefix(className(o), "torch.") || entry(o.State, "_modules") != nil
}

// attributes returns an object's state. With __slots__, that is a pair of dictionaries or None, which it merges.
func attributes(o *pickle.Object) pickle.Value {
	pair := pickle.Items(o.State)
	if len(pair) != 2 {
		return o.State
	}
	merged := &pickle.Object{}
	for _, half := range pair {
		d, ok := half.(*pickle.Object)
		switch {
		case half == pickle.None{}:
		case ok && d.Class == nil && len(d.Entries) > 0:
			merged.Entries = append(merged.Entries, d.Entries...)
		default:
			return o.State
		}
	}
	return merged
}
