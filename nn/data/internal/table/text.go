package table

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

var otherFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "a workbook or a zip archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook"},
	{"\x1f\x8b", "gzipped"},
	{"PAR1\x15", "a Parquet file"},
	{"%PDF-", "a PDF document"},
	{"<!DOCTYPE", "a web page"},
	{"<!doctype", "a web page"},
	{"<html", "a web page"},
	{"<?xml", "an XML document"},
}

// decode returns the text in UTF-8, with every line ended by "\n".
func (t *Table) decode(data []byte) (string, error) {
	for _, format := range otherFormats {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return "", fmt.Errorf("the file is %s, not a table in plain text: save the table as CSV", format.name)
		}
	}
	if wide := wideEncoding(data); wide != nil {
		if len(data)%2 != 0 {
			return "", errors.New("truncated: the file ends within a character")
		}
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	if isBinary(data) {
		return "", errors.New("the file is binary, not a table in plain text")
	}
	text := strings.TrimRight(string(data), "\x1a") // DOS ended files with Ctrl-Z.
	text = strings.ReplaceAll(text, "\ufeff", "")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if utf8.ValidString(text) {
		return text, nil
	}

	// Line by line, because a file that was edited on two systems has both encodings.
	t.note("text that is not UTF-8 was read as Windows-1252")
	var decoded strings.Builder
	for line := range strings.Lines(text) {
		if utf8.ValidString(line) {
			decoded.WriteString(line)
			continue
		}
		for _, b := range []byte(line) {
			decoded.WriteRune(charmap.Windows1252.DecodeByte(b))
		}
	}
	return decoded.String(), nil
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte-order mark, and UTF-16 also by the zero
// halves of its digits and separators.
func wideEncoding(data []byte) encoding.Encoding {
	start := data[:min(len(data), 4096)]
	var zeros [2]int
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		}
	}
	has := func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) }
	mostly := func(half int) bool { return zeros[half] > len(start)/4 && zeros[1-half] < zeros[half]/8 }
	switch {
	case has("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has("\xff\xfe"), mostly(1):
		return utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM)
	case has("\xfe\xff"), mostly(0):
		return utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)
	}
	return nil
}

func isBinary(data []byte) bool {
	start, controls := data[:min(len(data), 4096)], 0
	for _, b := range start {
		if b < ' ' && !unicode.IsSpace(rune(b)) {
			controls++
		}
	}
	return controls > 4+len(start)/20
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isPadding(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\u200b' }

// tidy removes the differences that nobody sees or means: padding, kinds of space, full-width
// forms and separately stored accents.
func tidy(cell string) string {
	if !isASCII(cell) {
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
