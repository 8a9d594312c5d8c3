package tokenizer

import (
	"strings"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/nn/tokenizer/internal/chars"
)

// A wordScanner returns the length of the word that a text begins with.
type wordScanner func(text string) int

const (
	gpt2Pattern   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwenPattern   = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// wordPatterns holds the patterns of most models as plain code, which is several times as fast and
// never backtracks.
var wordPatterns = map[string]wordScanner{
	gpt2Pattern:   gpt2Word,
	llama3Pattern: func(text string) int { return llama3Word(text, 3) },
	qwenPattern:   func(text string) int { return llama3Word(text, 1) },
}

func (scan wordScanner) find(text string, found func(start, end int)) {
	for start := 0; start < len(text); {
		end := start + scan(text[start:])
		found(start, end)
		start = end
	}
}

// The patterns tell four kinds of character apart: these three, and the others.
const (
	kinds             = chars.Letter | chars.Number | chars.Space
	other chars.Class = 0
)

// kindAt returns the kind of the character at i and where it ends. Past the text there is space.
func kindAt(text string, i int) (kind chars.Class, end int) {
	if i == len(text) {
		return chars.Space, i
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	return chars.Of(r) & kinds, i + size
}

// skip returns the end of the run of one kind that begins at start.
func skip(text string, start int, kind chars.Class) int {
	for i, r := range text[start:] {
		if chars.Of(r)&kinds != kind {
			return start + i
		}
	}
	return len(text)
}

func gpt2Word(text string) int {
	if end := contraction(text, func(a, b string) bool { return a == b }); end > 0 {
		return end
	}
	kind, end := kindAt(text, 0)
	if text[0] == ' ' {
		kind, end = kindAt(text, 1)
	}
	if end = skip(text, end, kind); kind == chars.Space {
		return spaces(text, end)
	}
	return end
}

func llama3Word(text string, digits int) int {
	if end := contraction(text, strings.EqualFold); end > 0 {
		return end
	}
	kind, end := kindAt(text, 0)
	second, _ := kindAt(text, end)
	switch {
	case kind == chars.Number:
		for range digits - 1 {
			if kind, next := kindAt(text, end); kind == chars.Number {
				end = next
			}
		}
		return end
	case kind == chars.Letter, second == chars.Letter && text[0] != '\r' && text[0] != '\n':
		return skip(text, end, chars.Letter)
	case kind == other, second == other && text[0] == ' ':
		return len(text) - len(strings.TrimLeft(text[skip(text, end, other):], "\r\n"))
	}
	end = skip(text, end, chars.Space)
	if newline := strings.LastIndexAny(text[:end], "\r\n"); newline >= 0 {
		return newline + 1
	}
	return spaces(text, end)
}

// contraction returns the length of an ending such as 'll at the start of text, or 0.
func contraction(text string, equal func(a, b string) bool) int {
	if text[0] != '\'' {
		return 0
	}
	end := 1
	for _, endings := range [][]string{{"s", "t", "m", "d"}, {"re", "ve", "ll"}} {
		end += len(firstCharacter(text[end:]))
		for _, ending := range endings {
			if equal(text[1:end], ending) {
				return end
			}
		}
	}
	return 0
}

// spaces is `\s+(?!\S)|\s+` for the spaces up to end: the last of several is left for the next word.
func spaces(text string, end int) int {
	if _, size := utf8.DecodeLastRuneInString(text[:end]); size < end && end < len(text) {
		return end - size
	}
	return end
}
