package torchsave

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/pickle"
)

const (
	rebuildV1 = pickle.Global("torch._utils._rebuild_tensor")    // (storage, offset, shape, strides)
	rebuildV2 = pickle.Global("torch._utils._rebuild_tensor_v2") // and (requires_grad, hooks[, flags])
	rebuildV3 = pickle.Global("torch._utils._rebuild_tensor_v3") // and (requires_grad, hooks, dtype[, flags])
)

var types = map[pickle.Global]array.Type{
	"torch.BoolStorage": array.Bool, "torch.ByteStorage": array.Uint8, "torch.CharStorage": array.Int8,
	"torch.ShortStorage": array.Int16, "torch.IntStorage": array.Int32, "torch.LongStorage": array.Int64,
	"torch.HalfStorage": array.Float16, "torch.BFloat16Storage": array.BFloat16,
	"torch.FloatStorage": array.Float32, "torch.DoubleStorage": array.Float64,
	// Newer dtypes have untyped storages.
	"torch.uint16": array.Uint16, "torch.uint32": array.Uint32, "torch.uint64": array.Uint64,
	"torch.float8_e4m3fn": array.Float8E4M3, "torch.float8_e4m3fnuz": array.Float8E4M3FNUZ,
	"torch.float8_e5m2": array.Float8E5M2, "torch.float8_e5m2fnuz": array.Float8E5M2FNUZ, "torch.float8_e8m0fnu": array.Float8E8M0,
}

var errMalformed = errors.New("its description is corrupt")

// view is a tensor whose bounds are checked. Its Data is filled in later.
type view struct {
	array.Array
	storage *storage
	offset  int
	strides []int
	size    int64
}

// tensorCall returns the call that rebuilds o's values, looking through the wrappers of parameters
// and tensor subclasses, or nil if o is not a dense tensor.
func tensorCall(o *pickle.Object) *pickle.Object {
	const maxWrappers = 4 // A crafted wrapper can contain itself.
	for range maxWrappers {
		args := pickle.Items(o.Args)
		switch o.Class {
		case rebuildV1, rebuildV2, rebuildV3:
			return o
		case pickle.Global("torch._utils._rebuild_parameter"), pickle.Global("torch._utils._rebuild_parameter_with_state"):
			if len(args) == 0 {
				return nil
			}
			if o, _ = args[0].(*pickle.Object); o == nil {
				return nil
			}
		case pickle.Global("torch._tensor._rebuild_from_type_v2"): // (function, class, arguments, state)
			if len(args) < 3 {
				return nil
			}
			o = &pickle.Object{Class: args[0], Args: args[2]}
		default:
			return nil
		}
	}
	return nil
}

// reference is how a pickle refers to a storage.
type reference struct {
	class  pickle.Global
	key    string
	length int64 // in elements of the class, or bytes for an untyped one
	offset int   // before PyTorch 1.0, a storage could be a view of another
}

// parseReference reads ("storage", class, key, device, length[, None or (key, offset, length)]).
func parseReference(p *pickle.Persistent) (r reference, ok bool) {
	id := pickle.Items(p.ID)
	if len(id) < 5 || id[0] != pickle.String("storage") {
		return r, false
	}
	class, _ := id[1].(pickle.Global)
	key, _ := id[2].(pickle.String)
	length, _ := id[4].(pickle.Int)
	// Old releases named the device in the class.
	r = reference{class: pickle.Global(strings.Replace(string(class), "torch.cuda.", "torch.", 1)), key: string(key), length: int64(length)}
	ok = true
	if len(id) > 5 && len(pickle.Items(id[5])) == 3 {
		r.offset, ok = natural(pickle.Items(id[5])[1])
	}
	return r, ok && len(key) <= 64
}

func parseView(call *pickle.Object, storages map[string]*storage) (*view, error) {
	args := pickle.Items(call.Args)
	if len(args) < 4 {
		return nil, errMalformed
	}
	persistent, _ := args[0].(*pickle.Persistent)
	if persistent == nil {
		return nil, errMalformed
	}
	source, ok := parseReference(persistent)
	if !ok {
		return nil, errMalformed
	}
	class, length := source.class, source.length
	lengthUnit, flagsAt := types[class].Size(), 6
	if call.Class == rebuildV3 {
		if len(args) < 7 {
			return nil, errMalformed
		}
		class, _ = args[6].(pickle.Global)
		flagsAt = 7
	}
	if len(args) > flagsAt && types[class] != 0 {
		if flags, ok := args[flagsAt].(*pickle.Object); ok && len(flags.Entries) > 0 {
			return nil, errors.New("it is a lazily negated view: call resolve_neg() before saving")
		}
	}

	v := &view{}
	if v.Type = types[class]; v.Type == 0 {
		return nil, fmt.Errorf("dtype %q is not supported", class)
	}
	if v.storage = storages[source.key]; v.storage == nil {
		return nil, fmt.Errorf("its storage %q is missing from the file", source.key)
	}
	held := v.storage.size
	if held%int64(lengthUnit) != 0 || held/int64(lengthUnit) != length {
		return nil, fmt.Errorf("corrupt: its storage claims %d elements of %d bytes, but has %d bytes", length, lengthUnit, held)
	}
	var okOffset, okShape, okStrides bool
	v.offset, okOffset = natural(args[1])
	v.Shape, okShape = naturals(args[2])
	v.strides, okStrides = naturals(args[3])
	if !okOffset || !okShape || !okStrides || len(v.Shape) != len(v.strides) || v.offset > math.MaxInt-source.offset {
		return nil, errMalformed
	}
	v.offset += source.offset
	var err error
	if v.size, err = array.ByteSize(v.Type, v.Shape); err != nil {
		return nil, err
	}
	if elements := held / int64(v.Type.Size()); v.size > 0 && !v.within(elements) {
		return nil, fmt.Errorf("corrupt: shape %v with strides %v at offset %d reaches past its storage of %d elements",
			v.Shape, v.strides, v.offset, elements)
	}
	return v, nil
}

// within reports whether the last element of a view that is not empty lies in its storage.
func (v *view) within(elements int64) bool {
	room := elements - 1 - int64(v.offset)
	for d, n := range v.Shape {
		steps, stride := int64(n-1), int64(v.strides[d])
		if steps > 0 && stride > room/steps {
			return false
		}
		room -= steps * stride
	}
	return room >= 0
}

func natural(v pickle.Value) (int, bool) {
	n, ok := v.(pickle.Int)
	return int(n), ok && n >= 0 && n <= math.MaxInt
}

func naturals(v pickle.Value) ([]int, bool) {
	tuple, ok := v.(*pickle.Object)
	if !ok || tuple.Class != nil || len(tuple.Items) > array.MaxRank {
		return nil, false
	}
	out := make([]int, len(tuple.Items))
	for i, item := range tuple.Items {
		if out[i], ok = natural(item); !ok {
			return nil, false
		}
	}
	return out, true
}
