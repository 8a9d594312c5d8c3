// Package fault defines the error that misuse of an operation panics with.
package fault

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Error describes a misused operation.
type Error struct {
	Op     string  // the operation that refused
	Shapes [][]int // the shapes of its operands
	Cause  error   // what was wrong
	File   string  // the caller's source file
	Line   int     // and line

	entry string // the function that the caller called, where that is not Op itself
}

// Error names the operation, the cause, the shapes and the caller's line.
func (e *Error) Error() string {
	var b strings.Builder
	if e.entry != "" {
		b.WriteString(e.entry + ": ")
	}
	fmt.Fprintf(&b, "%s: %v", e.Op, e.Cause)
	for i, shape := range e.Shapes {
		switch {
		case i > 0:
			b.WriteString(", ")
		case len(e.Shapes) == 1:
			b.WriteString("; shape ")
		default:
			b.WriteString("; shapes ")
		}
		fmt.Fprint(&b, shape)
	}
	if e.File != "" {
		fmt.Fprintf(&b, " (%s:%d)", filepath.Base(e.File), e.Line)
	}
	return b.String()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// New returns an error located at the nearest caller outside the library. The format is fmt.Errorf's.
func New(op, format string, args ...any) *Error {
	site := Caller()
	e := &Error{Op: op, Cause: fmt.Errorf(format, args...), File: site.File, Line: site.Line}
	if site.Entry != op && !strings.HasSuffix(site.Entry, "."+op) {
		e.entry = site.Entry
	}
	return e
}

// With adds the operands' shapes to an error and returns it.
func With(e *Error, shapes ...[]int) *Error {
	for _, shape := range shapes {
		e.Shapes = append(e.Shapes, slices.Clone(shape))
	}
	return e
}

// Recover turns a panic with an *Error into *err, when it is deferred. Any other panic goes on.
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}
