// Package formula writes expressions in infix notation, with only the parentheses that they need.
package formula

import "strings"

// Level is how tightly an expression binds.
type Level uint8

// The levels, loosest first.
const (
	Logic Level = iota
	Comparison
	Sum
	Product
	Sign
	Power
	atom
)

// Formula is an expression as text.
type Formula struct {
	Text  string
	level Level
}

// Atom is a name or a number.
func Atom(text string) Formula {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return Formula{text, Sign}
	}
	return Formula{text, atom}
}

// Call is a function applied to arguments.
func Call(name string, args ...Formula) Formula {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.Text
	}
	return Formula{name + "(" + strings.Join(texts, ", ") + ")", atom}
}

// Infix joins two operands. Powers and comparisons do not chain; the rest groups from the left.
func Infix(x Formula, symbol string, level Level, y Formula) Formula {
	left := level
	if level == Power || level == Comparison {
		left++
	}
	return Formula{x.within(left) + " " + symbol + " " + y.within(level+1), level}
}

// Negative is -x.
func Negative(x Formula) Formula { return Formula{"-" + x.within(atom), Sign} }

// Postfix is x followed by a suffix, such as an index.
func Postfix(x Formula, suffix string) Formula { return Formula{x.within(atom) + suffix, atom} }

func (f Formula) within(level Level) string {
	if f.level < level {
		return "(" + f.Text + ")"
	}
	return f.Text
}
