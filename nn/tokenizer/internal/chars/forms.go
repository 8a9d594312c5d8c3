package chars

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Normalize returns text in a normal form. Package norm alone would not do: it puts a joiner after
// every 30 marks, and changes characters that are too new for the tokenizers library.
func Normalize(form norm.Form, text string) string {
	decomposed := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposed = norm.NFKD
	}
	var out strings.Builder
	var run []character
	for {
		end := form.QuickSpanString(text)
		if end == len(text) && out.Len() == 0 {
			return text
		}
		out.WriteString(text[:end])
		if text = text[end:]; text == "" {
			return out.String()
		}
		// Nothing combines with an ASCII character that follows it.
		end = 1
		for end < len(text) && text[end] >= utf8.RuneSelf {
			end++
		}
		run = decompose(run[:0], decomposed, text[:end])
		if form != decomposed {
			run = compose(run)
		}
		for _, c := range run {
			out.WriteRune(c.rune)
		}
		text = text[end:]
	}
}

type character struct {
	rune
	class uint8 // the combining class, which is 0 for a base
	joins bool  // it may compose with a character before it
}

// decompose appends the parts of text's characters, with each run of marks in the order of their classes.
func decompose(run []character, form norm.Form, text string) []character {
	for i, r := range text {
		parts := text[i : i+utf8.RuneLen(r)]
		if normalized.Has(r) {
			parts = form.String(parts)
		}
		for j, part := range parts {
			properties := norm.NFC.PropertiesString(parts[j:])
			c := character{rune: part, joins: !properties.BoundaryBefore()}
			if normalized.Has(part) {
				c.class = properties.CCC()
			}
			run = append(run, c)
		}
	}
	start := 0
	for i := range len(run) + 1 {
		if i == len(run) || run[i].class == 0 {
			slices.SortStableFunc(run[start:i], func(a, b character) int { return cmp.Compare(a.class, b.class) })
			start = i + 1
		}
	}
	return run
}

// compose joins each character to its base, unless one of the same class or a higher one stands between.
func compose(run []character) []character {
	out, base := run[:0], -1
	for _, c := range run {
		if c.joins && base >= 0 && (base == len(out)-1 || out[len(out)-1].class < c.class) {
			pair := string([]rune{out[base].rune, c.rune})
			joined := norm.NFC.String(pair)
			if r, size := utf8.DecodeRuneInString(joined); size == len(joined) && normalized.Has(r) {
				out[base].rune = r
				continue
			}
		}
		if c.class == 0 {
			base = len(out)
		}
		out = append(out, c)
	}
	return out
}
