package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// characterMap is SentencePiece's table of replacements: a double-array trie in the layout of the
// darts-clone library, whose values are places in a list of strings that end in NUL.
type characterMap struct {
	units        []uint32
	replacements string
}

func newPrecompiled(c *stageConfig) (normalizer, error) {
	var f struct {
		Data []byte `json:"precompiled_charsmap"`
	}
	if err := c.read(&f); err != nil {
		return nil, err
	}
	damaged := errors.New("its precompiled_charsmap is damaged")
	if len(f.Data) < 4 {
		return nil, damaged
	}
	size, data := binary.LittleEndian.Uint32(f.Data), f.Data[4:]
	if size < 4 || uint64(size) > uint64(len(data)) || !utf8.Valid(data[size:]) {
		return nil, damaged
	}
	m := characterMap{make([]uint32, size/4), string(data[size:])}
	if _, err := binary.Decode(data, binary.LittleEndian, m.units); err != nil {
		return nil, err
	}
	normalize := rewrite(m.normalize)
	return func(p piece) piece {
		out := normalize(p)
		if p.lead > 0 && out.lead == 0 { // the tokenizers library does not notice that the first character went
			out.lead = len(firstCharacter(out.text))
		}
		return out
	}, nil
}

// normalize follows the tokenizers library, not SentencePiece: a short grapheme is replaced as a
// whole, and any other character by character.
func (m characterMap) normalize(text string) string {
	const longGrapheme = 6
	var out strings.Builder
	out.Grow(len(text))
	for state := -1; text != ""; {
		var grapheme string
		if len(text) > 1 && text[0] != '\r' && text[0]|text[1] < utf8.RuneSelf {
			grapheme, text, state = text[:1], text[1:], -1
		} else {
			grapheme, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
		}
		if len(grapheme) < longGrapheme {
			if replaced, ok := m.find(grapheme); ok {
				out.WriteString(replaced)
				continue
			}
		}
		for i, r := range grapheme {
			replaced, _ := m.find(grapheme[i : i+utf8.RuneLen(r)])
			out.WriteString(replaced)
		}
	}
	return out.String()
}

// find returns the replacement of the shortest key that text begins with, or else text.
func (m characterMap) find(text string) (string, bool) {
	const isValue, hasValue = 1 << 31, 1 << 8
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	size, place := uint32(len(m.units)), offset(m.units[0])
	for i := 0; i < len(text) && text[i] != 0; i++ {
		if place ^= uint32(text[i]); place >= size || m.units[place]&(isValue|0xFF) != uint32(text[i]) {
			break
		}
		unit := m.units[place]
		if place ^= offset(unit); unit&hasValue == 0 || place >= size {
			continue
		}
		if start := int(m.units[place] &^ isValue); start < len(m.replacements) && utf8.RuneStart(m.replacements[start]) {
			replaced, _, _ := strings.Cut(m.replacements[start:], "\x00")
			return replaced, true
		}
	}
	return text, false
}
