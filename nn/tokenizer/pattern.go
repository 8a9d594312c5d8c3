package tokenizer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/adjoint-go/adjoint/nn/tokenizer/internal/chars"
)

// A pattern calls found for each of its matches in text, from left to right.
type pattern func(text string, found func(start, end int))

type patternConfig struct{ String, Regex string }

func (c patternConfig) build() (pattern, error) {
	switch {
	case c.String != "":
		return literal(c.String), nil
	case c.Regex == "":
		return nil, errors.New("its pattern is empty")
	}
	if scan, ok := wordPatterns[c.Regex]; ok {
		return scan.find, nil
	}
	return compile(c.Regex)
}

func literal(s string) pattern { return repeats(s, false) }

// runsOf matches s as often as it repeats.
func runsOf(s string) pattern { return repeats(s, true) }

func repeats(s string, whole bool) pattern {
	return func(text string, found func(start, end int)) {
		for end := 0; ; {
			i := strings.Index(text[end:], s)
			if i < 0 {
				return
			}
			start := end + i
			for end = start + len(s); whole && strings.HasPrefix(text[end:], s); {
				end += len(s)
			}
			found(start, end)
		}
	}
}

// eachOf matches single characters.
func eachOf(class chars.Class) pattern {
	return func(text string, found func(start, end int)) {
		for i, r := range text {
			if class.Has(r) {
				found(i, i+utf8.RuneLen(r))
			}
		}
	}
}

// The files' patterns are written for Oniguruma. These find syntax that means something else to
// regexp2: escapes, classes inside classes, their intersection, a repeated interval, and the flag m.
var (
	escapes       = regexp.MustCompile(`\\[pPx]\{[^}]*\}|\\.`)
	foreignEscape = regexp.MustCompile(`^\\[hHRXNOKyYgGQ]$`)
	foreignSyntax = regexp.MustCompile(`\[[^\]]*(\[|&&)|\}\+|\{,\d|\(\?[a-z-]*m[a-z-]*[:)]`)
)

func compile(expression string) (pattern, error) {
	foreign := foreignSyntax.FindString(escapes.ReplaceAllString(expression, "_"))
	for _, escape := range escapes.FindAllString(expression, -1) {
		if foreignEscape.MatchString(escape) {
			foreign = escape
		}
	}
	if foreign != "" {
		return nil, fmt.Errorf("the syntax %#q in the pattern %#q is not supported", foreign, expression)
	}
	re, err := regexp2.Compile(expression, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return nil, fmt.Errorf("the pattern %#q is not supported: %w", expression, err)
	}
	return func(text string, found func(start, end int)) {
		matches, _ := re.FindAllStringIndex(text, -1) // with no limit on time or stack, it cannot fail
		for _, match := range matches {
			found(match[0], match[1])
		}
	}, nil
}
