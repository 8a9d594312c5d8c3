package statedict

import (
	"reflect"

	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// This file lets package checkpoint reach into models and optimizers without the copies that their
// public methods must make. Packages nn and optim fill it in when they are initialised.

// Variables returns a model's parameters and buffers under the names of nn.State.
var Variables func(op string, model any) map[string]*train.Variable

// Takeover is LoadState for row-major tensors that nobody else holds: the value keeps their memory
// and may write to it. If it succeeds, undo puts the earlier state back.
type Takeover func(state map[string]*tensor.Tensor) (undo func(), err error)

var takeovers = map[reflect.Type]func(value any) Takeover{}

// RegisterTakeover says how to get the Takeover, or nil, of a value of exactly the type T. A method
// would not do: a user's type that embeds a T would inherit it, and its own LoadState would be skipped.
func RegisterTakeover[T any](of func(T) Takeover) {
	takeovers[reflect.TypeFor[T]()] = func(value any) Takeover { return of(value.(T)) }
}

// TakeoverOf returns a value's Takeover, or nil if it has none.
func TakeoverOf(value any) Takeover {
	of := takeovers[reflect.TypeOf(value)]
	if of == nil {
		return nil
	}
	return of(value)
}
