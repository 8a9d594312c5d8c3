package fault

import (
	"runtime"
	"slices"
	"strings"
	"unicode"
)

const module = "github.com/adjoint-go/adjoint/"

// Site is a place where a user's code calls the library.
type Site struct {
	File  string
	Line  int
	Entry string // the function called, such as "Sum" or "Linear.Forward"
}

// Caller returns the nearest site on the stack.
func Caller() Site { return Callers().Site() }

// Stack is a call stack. Taking one is much quicker than finding its Site.
type Stack []uintptr

// Callers returns the present stack.
func Callers() Stack {
	var pcs [128]uintptr
	return slices.Clone(pcs[:runtime.Callers(2, pcs[:])])
}

// Site returns the nearest site on the stack.
func (s Stack) Site() Site {
	frames := runtime.CallersFrames(s)
	entry := ""
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch {
		case inLibrary(frame):
			entry = publicName(frame.Function)
		case !callsBack(frame):
			return Site{File: frame.File, Line: frame.Line, Entry: entry}
		}
	}
	return Site{Entry: entry}
}

func inLibrary(frame runtime.Frame) bool {
	rest, ok := strings.CutPrefix(frame.Function, module)
	return ok && !strings.HasSuffix(frame.File, "_test.go") &&
		!strings.HasPrefix(rest, "examples/") && !strings.HasPrefix(rest, "bench")
}

// callsBack reports whether a frame is of a standard package that only passes a call on.
func callsBack(frame runtime.Frame) bool {
	name, _, _ := strings.Cut(frame.Function, ".")
	return slices.Contains([]string{"runtime", "slices", "maps", "iter", "sync", "reflect", "fmt"}, name)
}

var decoration = strings.NewReplacer("(*", "", ")", "", "[...]", "")

// publicName shortens "module/nn.(*Linear).Forward" to "Linear.Forward". Private code has no name.
func publicName(function string) string {
	if strings.Contains(function, "/internal/") {
		return ""
	}
	_, name, _ := strings.Cut(decoration.Replace(function[strings.LastIndex(function, "/"):]), ".")
	for part := range strings.SplitSeq(name, ".") {
		if strings.IndexFunc(part, unicode.IsUpper) != 0 {
			return ""
		}
	}
	return strings.TrimPrefix(name, "Tensor.")
}
