package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// GPT-2 and its heirs spell each byte as a visible character. Those of Latin-1 stand for themselves,
// and the other bytes take the characters from U+0100 on. spelledByte is the inverse, or none.
var byteSpelling, spelledByte = func() (spelling [256]rune, inverse [0x144]int16) {
	for r := range inverse {
		inverse[r] = none
	}
	spare := rune(0x100)
	for b := range spelling {
		r := rune(b)
		if r <= ' ' || 0x7F <= r && r <= 0xA0 || r == 0xAD {
			r = spare
			spare++
		}
		spelling[b], inverse[r] = r, int16(b)
	}
	return spelling, inverse
}()

// newByteLevel returns stages of which spellBytes is the last.
func newByteLevel(c *stageConfig) (stages []stage, err error) {
	f := struct {
		AddPrefixSpace bool `json:"add_prefix_space"`
		UseRegex       bool `json:"use_regex"`
	}{UseRegex: true}
	err = c.read(&f)
	if f.AddPrefixSpace {
		stages = append(stages, normalizer(func(p piece) piece {
			if p.text[0] == ' ' {
				return p
			}
			return p.prepend(" ")
		}).stage)
	}
	if f.UseRegex {
		stages = append(stages, split(wordScanner(gpt2Word).find, isolated))
	}
	return append(stages, spellBytes), err
}

var spellBytes = rewrite(func(text string) string {
	var out strings.Builder
	out.Grow(2 * len(text))
	for i := range len(text) {
		out.WriteRune(byteSpelling[text[i]])
	}
	return out.String()
}).stage

// decodeByteLevel reads tokens as spelled bytes, and holds back a character that is not yet whole.
func decodeByteLevel(next sink) sink {
	var held []byte
	pass := func(end bool) {
		rest := held
		for len(rest) > 0 {
			valid := 0
			for valid < len(rest) {
				r, size := utf8.DecodeRune(rest[valid:])
				if r == utf8.RuneError && size == 1 {
					break
				}
				valid += size
			}
			next.add(string(rest[:valid]))
			if rest = rest[valid:]; len(rest) == 0 || !end && !utf8.FullRune(rest) {
				break
			}
			// One U+FFFD stands for as many bytes as could have begun a character.
			broken := 1
			for broken < len(rest) && !utf8.FullRune(rest[:broken+1]) {
				broken++
			}
			next.add(replacement)
			rest = rest[broken:]
		}
		held = append(held[:0], rest...)
	}
	return sink{
		add:   func(token string) { held = appendSpelled(held, token); pass(false) },
		flush: func() { pass(true); next.flush() },
	}
}

// appendSpelled appends the bytes that a token spells, or the token itself if it is no such spelling.
func appendSpelled(data []byte, token string) []byte {
	start := len(data)
	for _, r := range token {
		if int(r) >= len(spelledByte) || spelledByte[r] == none {
			return append(data[:start], token...)
		}
		data = append(data, byte(spelledByte[r]))
	}
	return data
}
