package cpu

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// The fast kernels multiply by every zero, so a hidden NaN spoils their results. That is rare and easy
// to see afterwards. The same kernels then run again, on copies without what is not finite.

func isFinite[T vec.Float](v T) bool { return v*0 == 0 }

func allZero[T vec.Float](x []T) bool {
	return !slices.ContainsFunc(x, func(v T) bool { return v != 0 })
}

func finiteOrZero[T vec.Float](v T) T {
	if isFinite(v) {
		return v
	}
	return 0
}

func oneIfNonzero[T vec.Float](v T) T   { return T(indexOf(v != 0)) }
func oneIfNonFinite[T vec.Float](v T) T { return T(indexOf(!isFinite(v))) }

// scratchpad lends row-major tensors until it is released.
type scratchpad[T vec.Float] []*raw.Tensor

func (s *scratchpad[T]) like(t *raw.Tensor) *raw.Tensor {
	*s = append(*s, kernel.Scratch(t.Place(), t.DType(), t.Shape()...))
	return (*s)[len(*s)-1]
}

func (s *scratchpad[T]) copied(t *raw.Tensor) *raw.Tensor {
	result := s.like(t)
	copyTensor(result, t)
	return result
}

func (s *scratchpad[T]) mapped(t *raw.Tensor, f func(T) T) *raw.Tensor {
	result := s.copied(t)
	elements := raw.Data[T](result)
	for i, v := range elements {
		elements[i] = f(v)
	}
	return result
}

func (s *scratchpad[T]) release() {
	for _, t := range *s {
		t.Storage().Release()
	}
}

// applyMasks corrects out, the plain result of a bilinear kernel for the factors x and y.
func applyMasks[T vec.Float](masks kernel.Masks, out, x, y *raw.Tensor, multiply func(out, x, y *raw.Tensor)) {
	var pad scratchpad[T]
	defer pad.release()
	product := func(x, y *raw.Tensor) *raw.Tensor {
		result := pad.like(out)
		multiply(result, x, y)
		return result
	}
	var reached []*raw.Tensor // each counts the terms in which a number that is not finite meets no zero
	cleanX, cleanY := x, y
	if masks[0] {
		cleanY = pad.mapped(y, finiteOrZero[T])
		reached = append(reached, product(pad.mapped(x, oneIfNonzero[T]), pad.mapped(y, oneIfNonFinite[T])))
	}
	if masks[1] {
		cleanX = pad.mapped(x, finiteOrZero[T])
		reached = append(reached, product(pad.mapped(x, oneIfNonFinite[T]), pad.mapped(y, oneIfNonzero[T])))
	}
	result := product(cleanX, cleanY)
	elements, plain := raw.Data[T](result), raw.Data[T](pad.copied(out))
	for _, counts := range reached {
		for i, count := range raw.Data[T](counts) {
			if count > 0.5 { // a Winograd convolution does not count exactly
				elements[i] = plain[i]
			}
		}
	}
	copyTensor(out, result)
}
