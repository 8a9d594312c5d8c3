// Package statedict checks a saved state, and reports everything that is wrong with it at once.
package statedict

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/tensor"
)

// Reader hands out the entries of a state. One that is absent or unfit reads as zero, and Err names it.
type Reader struct {
	unread   map[string]*tensor.Tensor
	problems map[string][]string
}

// NewReader returns a reader that leaves state as it is.
func NewReader(state map[string]*tensor.Tensor) *Reader {
	return &Reader{maps.Clone(state), map[string][]string{}}
}

// Has reports whether there is an unread entry of a name.
func (r *Reader) Has(name string) bool { return r.unread[name] != nil }

// Tensor reads an entry of a shape.
func (r *Reader) Tensor(name string, shape ...int) *tensor.Tensor {
	t := r.unread[name]
	delete(r.unread, name)
	switch {
	case t == nil:
		r.note("missing", "%q", name)
	case !slices.Equal(t.Shape(), shape):
		r.note("misshapen", "%q is %v, not %v", name, t.Shape(), shape)
		return nil
	}
	return t
}

// Count reads an Int64 scalar from 0 to limit.
func (r *Reader) Count(name string, limit int) int {
	t := r.scalar(name, tensor.Int64)
	if t == nil {
		return 0
	}
	n := tensor.Values[int64](t)[0]
	if n < 0 || n > int64(limit) {
		r.Refuse(name, "is %d, not from 0 to %d", n, limit)
		return 0
	}
	return int(n)
}

// Float reads a Float64 scalar.
func (r *Reader) Float(name string) float64 {
	if t := r.scalar(name, tensor.Float64); t != nil {
		return t.Item()
	}
	return 0
}

func (r *Reader) scalar(name string, dtype tensor.DType) *tensor.Tensor {
	t := r.Tensor(name)
	if t != nil && t.DType() != dtype {
		r.Refuse(name, "is %s, not %s", t.DType(), dtype)
		return nil
	}
	return t
}

// Refuse records that an entry's value is invalid.
func (r *Reader) Refuse(name, format string, args ...any) {
	r.note("invalid", "%q %s", name, fmt.Sprintf(format, args...))
}

func (r *Reader) note(kind, format string, args ...any) {
	r.problems[kind] = append(r.problems[kind], fmt.Sprintf(format, args...))
}

// Err ends the reading. Entries that were not read are unexpected.
func (r *Reader) Err() error {
	for _, name := range slices.Sorted(maps.Keys(r.unread)) {
		r.note("unexpected", "%q", name)
	}
	r.unread = nil
	var lists []string
	for _, kind := range []string{"missing", "unexpected", "misshapen", "invalid"} {
		if names := r.problems[kind]; names != nil {
			lists = append(lists, kind+": "+strings.Join(names, ", "))
		}
	}
	if lists == nil {
		return nil
	}
	return errors.New(strings.Join(lists, "; "))
}
