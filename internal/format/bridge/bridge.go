// Package bridge converts between tensors and the arrays of the file formats, bit for bit.
package bridge

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/tensor"
)

var storedAs = [...]array.Type{
	raw.Bool: array.Bool, raw.Uint8: array.Uint8, raw.Int8: array.Int8, raw.Int16: array.Int16,
	raw.Int32: array.Int32, raw.Int64: array.Int64, raw.Float16: array.Float16, raw.BFloat16: array.BFloat16,
	raw.Float32: array.Float32, raw.Float64: array.Float64,
}

// Tensor returns a tensor on the default backend, which takes over the array's memory. Unsigned
// types that tensors lack become a signed type that holds their values, and 8-bit floats BFloat16.
func Tensor(a *array.Array) (*tensor.Tensor, error) {
	if _, err := raw.Count(a.Shape); err != nil {
		return nil, err
	}
	t, data := a.Type, a.Data
	switch t {
	case array.Bool:
		for i, b := range data {
			data[i] = min(b, 1) // Any other byte is not a valid Go bool.
		}
	case array.Float8E4M3, array.Float8E4M3FNUZ, array.Float8E5M2, array.Float8E5M2FNUZ, array.Float8E8M0:
		t, data = array.BFloat16, widenFloat8(t, data)
	case array.Uint16:
		t, data = array.Int32, widen(data, 2)
	case array.Uint32:
		t, data = array.Int64, widen(data, 4)
	case array.Uint64:
		t = array.Int64
		for element := range slices.Chunk(data, 8) {
			if v := binary.LittleEndian.Uint64(element); v > math.MaxInt64 {
				return nil, fmt.Errorf("the uint64 value %d does not fit an int64", v)
			}
		}
	}
	if len(data) == 0 || cpu.IsBigEndian || uintptr(unsafe.Pointer(&data[0]))%uintptr(t.Size()) != 0 {
		aligned := pool.Fresh(len(data))
		copy(aligned, data)
		if data = aligned; cpu.IsBigEndian {
			array.SwapBytes(data, t.Size())
		}
	}
	dtype := raw.DType(slices.Index(storedAs[:], t))
	r := raw.Wrap(registry.Default().Host(), raw.Buffer{Host: data}, dtype, a.Shape, nil)
	return tensor.FromRaw(backends.RawTensor(r.Ref())), nil
}

// widen pads little-endian elements with zeros, to twice their size.
func widen(data []byte, size int) []byte {
	wide := make([]byte, 2*len(data))
	for at := 0; at < len(data); at += size {
		copy(wide[2*at:], data[at:at+size])
	}
	return wide
}

// Tensors converts each array. Names that share an array share a tensor.
func Tensors(arrays map[string]*array.Array) (map[string]*tensor.Tensor, error) {
	tensors := make(map[string]*tensor.Tensor, len(arrays))
	converted := map[*array.Array]*tensor.Tensor{}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		a := arrays[name]
		if converted[a] == nil {
			t, err := Tensor(a)
			if err != nil {
				return nil, fmt.Errorf("tensor %q: %w", name, err)
			}
			converted[a] = t
		}
		tensors[name] = converted[a]
	}
	return tensors, nil
}

// Array returns the elements of a tensor on any backend. Its Data may be the tensor's own memory,
// and must not be changed.
func Array(t *tensor.Tensor) (*array.Array, error) {
	if t == nil {
		return nil, errors.New("it is nil")
	}
	var host *raw.Tensor
	if err := tensor.Try(func() { host = kernel.OnHost(raw.Ref(t.Raw()).Tensor()) }); err != nil {
		return nil, err
	}
	a := &array.Array{Type: storedAs[host.DType()], Shape: t.Shape()}
	if a.Data = array.Gather(host.Bytes(), a.Type, a.Shape, host.Strides()); cpu.IsBigEndian {
		a.Data = bytes.Clone(a.Data)
		array.SwapBytes(a.Data, a.Type.Size())
	}
	return a, nil
}

// Arrays converts each tensor.
func Arrays(tensors map[string]*tensor.Tensor) (map[string]*array.Array, error) {
	arrays := make(map[string]*array.Array, len(tensors))
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		a, err := Array(tensors[name])
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		arrays[name] = a
	}
	return arrays, nil
}
