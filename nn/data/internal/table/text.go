package table

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding/charmap"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

var (
	documentStart = regexp.MustCompile(`^(PK\x03\x04|%PDF-|<(?i:!doctype|html|\?xml))`)
	controlByte   = regexp.MustCompile(`[\x00-\x08\x0e-\x1f]`)
)

// decode returns the text in UTF-8, with every line ended by "\n".
func (t *Table) decode(data []byte) (string, error) {
	decoder := utf16.BOMOverride(transform.Nop)
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		decoder = utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder()
	}
	decoded, _, err := transform.Bytes(decoder, data)
	if err != nil {
		return "", err
	}
	if bytes.HasSuffix(decoded, []byte("\ufffd")) && !bytes.HasSuffix(data, []byte("\ufffd")) { // The decoder put it there.
		return "", errors.New("truncated: the file ends within a character")
	}
	start := decoded[:min(len(decoded), 4096)]
	if documentStart.Match(start) || len(controlByte.FindAll(start, -1)) > 4+len(start)/20 {
		return "", errors.New("the file is binary or a document, such as a workbook, an archive, a web page, " +
			"or UTF-16 without a byte-order mark: save the table as CSV in UTF-8")
	}
	text := strings.TrimRight(string(decoded), "\x1a") // DOS ended files with Ctrl-Z.
	text = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text)
	if utf8.ValidString(text) {
		return text, nil
	}

	// Line by line, because a file that was edited on two systems has both encodings.
	t.note("text that is not UTF-8 was read as Windows-1252")
	var mended strings.Builder
	for line := range strings.Lines(text) {
		if !utf8.ValidString(line) {
			line, _ = charmap.Windows1252.NewDecoder().String(line) // Every byte has a meaning.
		}
		mended.WriteString(line)
	}
	return mended.String(), nil
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\u200b' }

// tidy removes the differences that nobody sees or means: padding, kinds of space, full-width
// forms and separately stored accents.
func tidy(cell string) string {
	if utf8.RuneCountInString(cell) < len(cell) {
		cell = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Zs, r) {
				return ' '
			}
			return r
		}, norm.NFC.String(width.Fold.String(cell)))
	}
	return strings.TrimFunc(cell, isPadding)
}

// NameKey is equal for names that differ only in letter case, spaces, hyphens and underscores.
func NameKey(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || isPadding(r) {
			return -1
		}
		return r
	}, cases.Fold().String(tidy(name)))
}

// LabelKey is equal for text cells that differ only in letter case, runs of spaces or a final
// point. A code of one or two characters keeps its case, which often is its meaning ("Aa", "aa").
func LabelKey(label string) string {
	key := strings.TrimSuffix(strings.Join(strings.Fields(label), " "), ".")
	if utf8.RuneCountInString(key) <= 2 {
		return label
	}
	return cases.Fold().String(key)
}
