package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// record is a row that is not empty.
type record struct {
	cells []string
	line  int
	gap   bool // an empty row comes before it
}

// cutSeparatorLine blanks a first line such as "sep=;", by which Excel is told the separator.
func cutSeparatorLine(text string) (rest string, separator rune) {
	first, _, _ := strings.Cut(text, "\n")
	declared, ok := strings.CutPrefix(strings.Trim(first, `"`), "sep=")
	if !ok || utf8.RuneCountInString(declared) != 1 || declared == `"` {
		return text, 0
	}
	separator, _ = utf8.DecodeRuneInString(declared)
	return text[len(first):], separator
}

// findSeparator picks the separator that splits the most of the first rows, and into equal numbers
// of cells. The comma loses ties, since it also occurs in numbers and prose.
func findSeparator(text string) rune {
	const sampleCells, sampleRows = 1 << 16, 200
	best, bestScore := '\t', 0 // A table of one column has no tabs either.
	for _, separator := range "\t;|," {
		records, _, _ := split(text, separator, sampleCells) // The rows before an error serve.
		records = records[:min(len(records), sampleRows)]
		widths, divided, commonest := map[int]int{}, 0, 0
		for _, r := range records {
			if n := len(r.cells); n > 1 {
				widths[n]++
				divided, commonest = divided+1, max(commonest, widths[n])
			}
		}
		// A few commas in one column of prose do not make it a table of two.
		plausible := divided > 0 && (2*divided >= len(records) || len(records[0].cells) > 1 || len(records[len(records)-1].cells) > 1)
		if score := divided + commonest; plausible && score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

// split cuts text into records of tidy cells, and lists the lines of the empty rows. It stops with an
// error past cellLimit. Package encoding/csv cannot do this job: it rejects padding around quotes, and
// with LazyQuotes it lets one stray quote swallow the following rows without an error.
func split(text string, separator rune, cellLimit int) (records []record, empty []int, err error) {
	s := scanner{rest: text, separator: string(separator), line: 1}
	var cells []string
	total, gap := 0, false
	for s.rest != "" {
		line := s.line
		cells = cells[:0]
		for more := true; more; {
			var cell string
			if cell, more, err = s.cell(); err != nil {
				return records, nil, err
			}
			if cells = append(cells, tidy(cell)); len(cells) > maxColumns {
				return records, nil, fmt.Errorf("line %d has more than the limit of %d cells", line, maxColumns)
			}
		}
		if filled(cells) == 0 || len(cells) == 1 && strings.HasPrefix(cells[0], "```") {
			empty, gap = append(empty, line), true
		} else {
			records, total, gap = append(records, record{slices.Clone(cells), line, gap}), total+len(cells), false
		}
		if max(total, len(empty)) > cellLimit {
			return records, nil, fmt.Errorf("the table has more than the limit of %d cells", cellLimit)
		}
	}
	return records, empty, nil
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

type scanner struct {
	rest, separator string
	line            int
}

// cell reads one cell, and reports whether another follows on its row.
func (s *scanner) cell() (cell string, more bool, err error) {
	if open := s.skipPadding(s.rest); strings.HasPrefix(open, `"`) {
		inside, after, closed := cutQuoted(open[1:])
		if !closed {
			return "", false, fmt.Errorf("line %d: a quote opens a cell and is never closed", s.line)
		}
		breaks := strings.Count(inside, "\n")
		if after = s.skipPadding(after); s.atEnd(after) {
			s.line += breaks
			return strings.ReplaceAll(inside, `""`, `"`), s.advance(after), nil
		}
		if breaks > 0 {
			return "", false, fmt.Errorf("line %d: a quote opens a cell, and the next one, on line %d, does not end a cell", s.line, s.line+breaks)
		}
		// Otherwise the quotes belong to the text, as in: "Big" Jim.
	}
	end := 0
	for !s.atEnd(s.rest[end:]) {
		end++
	}
	cell = s.rest[:end]
	return cell, s.advance(s.rest[end:]), nil
}

func (s *scanner) skipPadding(text string) string {
	for !s.atEnd(text) && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

func (s *scanner) atEnd(text string) bool {
	return text == "" || text[0] == '\n' || text[0] == s.separator[0] && strings.HasPrefix(text, s.separator)
}

// advance moves past the end of a cell, with which text begins.
func (s *scanner) advance(text string) (more bool) {
	if s.rest, more = strings.CutPrefix(text, s.separator); !more {
		s.rest = strings.TrimPrefix(text, "\n")
		s.line++
	}
	return more
}

// cutQuoted cuts at the first quote that is not doubled.
func cutQuoted(text string) (inside, after string, closed bool) {
	for at := 0; ; at += 2 {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return "", "", false
		}
		if at += i; !strings.HasPrefix(text[at+1:], `"`) {
			return text[:at], text[at+1:], true
		}
	}
}
