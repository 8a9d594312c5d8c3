// Package gradcheck compares automatic derivatives with finite differences, for use in tests:
//
//	gradcheck.Assert(t, f, []*tensor.Tensor{x, y})
//
// It converts float inputs to float64, and checks every element of the Jacobian in reverse and in
// forward mode. It also checks that both modes are linear, with cotangents and tangents of both signs
// and of very different sizes. The function must give the same result each time, and be smooth at
// the inputs.
package gradcheck

import (
	"errors"
	"fmt"

	"github.com/adjoint-go/adjoint/tensor"
)

// Option configures a check.
type Option struct{ apply func(*settings) }

type settings struct {
	relative, absolute       float64
	secondOrder, reverseOnly bool
	sample                   int
	toleranceGiven           bool
}

// SecondOrder checks the derivatives of the gradient too.
func SecondOrder() Option { return Option{func(s *settings) { s.secondOrder = true }} }

// ReverseOnly leaves forward mode out, for a custom operation whose backward rule is plain Go.
func ReverseOnly() Option { return Option{func(s *settings) { s.reverseOnly = true }} }

// Tolerance sets how far a derivative may be from its finite difference, beyond the rounding error
// of that difference. The defaults are 1e-5 and 1e-8, but the default absolute tolerance does not
// excuse a tiny slope that finite differences determine beyond doubt.
func Tolerance(relative, absolute float64) Option {
	return Option{func(s *settings) { s.relative, s.absolute, s.toleranceGiven = relative, absolute, true }}
}

// Sample checks at most n elements of each input, spread over it. With 0 it checks all.
func Sample(n int) Option { return Option{func(s *settings) { s.sample = n }} }

func configure(sample int, opts []Option) settings {
	s := settings{relative: 1e-5, absolute: 1e-8, sample: sample}
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&s)
		}
	}
	return s
}

// Check returns an error that names the input, the element and both values of the first derivative
// of f at xs that disagrees with finite differences. Inputs that are not floats are left as they are.
func Check(f func(xs ...*tensor.Tensor) *tensor.Tensor, xs []*tensor.Tensor, opts ...Option) error {
	names := make([]string, len(xs))
	for i := range names {
		names[i] = fmt.Sprintf("input %d", i)
	}
	return run(func() error { return problem{configure(0, opts), f, xs, names, "the output"}.check() })
}

func run(check func() error) (err error) {
	misuse := tensor.Try(func() { err = check() })
	if err = errors.Join(misuse, err); err != nil {
		return fmt.Errorf("gradcheck: %w", err)
	}
	return nil
}

// TestingT is the part of *testing.T that Assert uses.
type TestingT interface {
	Errorf(format string, args ...any)
}

// Assert fails a test if Check returns an error, and reports whether the check passed.
func Assert(t TestingT, f func(xs ...*tensor.Tensor) *tensor.Tensor, xs []*tensor.Tensor, opts ...Option) bool {
	if h, ok := t.(helper); ok {
		h.Helper()
	}
	err := Check(f, xs, opts...)
	if err != nil {
		t.Errorf("%v", err)
	}
	return err == nil
}

type helper interface{ Helper() }
