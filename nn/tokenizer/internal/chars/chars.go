// Package chars classifies and normalises characters as the tokenizers library does, whichever
// version of Unicode Go has.
package chars

import (
	"strings"
	"sync"
	"unicode"
)

// Class is a set of kinds of character.
type Class uint16

// The kinds of character.
const (
	Letter      Class = 1 << iota // \p{L}
	Number                        // \p{N}
	Space                         // \s
	Numeric                       // what Digits splits off
	Punctuation                   // with ASCII's symbols
	Word                          // \w
	Control                       // what BERT drops
	Chinese                       // what BERT sets between spaces
	Accent                        // a mark that takes no room
	Mark                          // any combining mark
	normalized                    // it decomposes or has a combining class
)

var classes [unicode.MaxRune + 1]Class

// Prepare must be called before the rest of the package is used.
var Prepare = sync.OnceFunc(func() {
	for class, bounds := range ranges {
		for i := 0; i < len(bounds); i += 2 {
			for r := bounds[i]; r < bounds[i+1]; r++ {
				classes[r] |= class
			}
		}
	}
})

// Of returns all the kinds that r is of.
func Of(r rune) Class { return classes[r] }

// Has reports whether r is of one of the kinds.
func (c Class) Has(r rune) bool { return classes[r]&c != 0 }

// Remove returns text without the characters of these kinds.
func (c Class) Remove(text string) string {
	return strings.Map(func(r rune) rune {
		if c.Has(r) {
			return -1
		}
		return r
	}, text)
}

// Lower returns text in lower case. Each character is changed on its own, even a final sigma.
func Lower(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxLatin1 {
			if lower, ok := recentLower[r]; ok {
				return lower
			}
		}
		return unicode.ToLower(r)
	}, strings.ReplaceAll(text, "İ", "i\u0307"))
}
