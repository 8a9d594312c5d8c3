package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// cutHeader returns the names of the columns and the records below. Made-up names are on line 0.
func (t *Table) cutHeader(p profile, records []record, o Options) (header record, below []record, err error) {
	if o.NoHeader {
		header.cells = make([]string, p.width)
		for c := range slices.Max(p.used) + 1 {
			header.cells[c] = strconv.Itoa(c + 1)
		}
		titles := p.countTitles(records)
		if titles > 0 {
			t.note("the table begins on line %d; the lines above it were skipped", records[titles].line)
		}
		return header, records[titles:], nil
	}
	at := slices.IndexFunc(records, func(r record) bool { return r.line == o.HeaderLine })
	if o.HeaderLine == 0 {
		if at, err = p.findHeader(records); err != nil {
			return header, nil, err
		}
	} else if at < 0 {
		return header, nil, fmt.Errorf("line %d, given as the header, begins no row", o.HeaderLine)
	}
	if at > 0 {
		t.note("the header is on line %d; the lines above it were skipped", records[at].line)
	}
	return records[at], records[at+1:], nil
}

// arrange finds the header and the rows of data, and fills the columns with their text.
func (t *Table) arrange(records []record, empty []int, o Options) error {
	p := profileOf(records)
	header, below, err := t.cutHeader(p, records, o)
	if err != nil {
		return err
	}
	t.noteEmpty(slices.DeleteFunc(empty, func(line int) bool { return line < header.line }))
	if len(header.cells) > maxCells/len(records) { // Rows may be shorter than a header that ends in empty cells.
		return fmt.Errorf("the table has more than the limit of %d cells", maxCells)
	}
	rows, err := t.dataRows(p, header, below)
	if err != nil {
		return err
	}
	for _, r := range rows {
		t.Lines = append(t.Lines, r.line)
	}
	var names []string
	for c, name := range header.cells {
		if bare, ok := strings.CutPrefix(name, "# "); ok && c == 0 && !strings.Contains(bare, " ") {
			name = bare // NumPy's "# x,y", but not a name such as "# of rooms".
		}
		if name == "" && !slices.ContainsFunc(rows, func(r record) bool { return r.at(c) != "" }) {
			continue
		}
		cells := make([]string, len(rows))
		for i, r := range rows {
			cells[i] = r.at(c)
		}
		if name == "" && len(t.Columns) == 0 && countsUp(cells) {
			t.note("the unnamed first column numbers the rows and was skipped")
			continue
		}
		if o.NoHeader {
			name = strconv.Itoa(c + 1)
		} else if name == "" {
			name = fmt.Sprintf("column %d", c+1)
		}
		names = append(names, name)
		t.Columns = append(t.Columns, Column{Name: name, Text: cells})
	}
	if name := repeatedName(names); name != "" {
		return fmt.Errorf("line %d: two columns are named %.60q", header.line, name)
	}
	return nil
}

// countTitles counts the lone words above a table without a header. One that is padded to the table's
// width could be a row of data, so an empty row must set it apart.
func (p profile) countTitles(records []record) (n int) {
	for i, r := range records[:len(records)-1] {
		if len(p.used) < 2 || filled(r.cells) != 1 || !IsWord(r.cells[0]) {
			break
		}
		if len(r.cells) < p.width || records[i+1].gap {
			n = i + 1
		}
	}
	return n
}

func (t *Table) noteEmpty(lines []int) {
	const listed = 20
	for _, line := range lines[:min(len(lines), listed)] {
		t.note("line %d is empty and was skipped", line)
	}
	if len(lines) > listed {
		t.note("%d more empty lines were skipped", len(lines)-listed)
	}
}

func countsUp(cells []string) bool {
	previous := -1
	for _, cell := range cells {
		n, err := strconv.Atoi(cell)
		if err != nil || n <= previous {
			return false
		}
		previous = n
	}
	return true
}

// dataRows drops the rows below the header that are not data, and checks the widths of the rest.
func (t *Table) dataRows(p profile, header record, records []record) ([]record, error) {
	named := len(header.cells)
	for header.cells[named-1] == "" {
		named--
	}
	if at := p.findFootnotes(records); at > 0 {
		t.note("the notes below the table, from line %d, were skipped", records[at].line)
		records = records[:at]
	}
	rows := make([]record, 0, len(records))
	for i, r := range records {
		switch fits := len(r.cells) >= named && (len(r.cells) <= len(header.cells) || filled(r.cells[len(header.cells):]) == 0); {
		case r.isComment() && (!fits || strings.HasPrefix(r.cells[0], "# ") && filled(r.cells) == 1):
			t.note("line %d is a comment and was skipped", r.line)
		case !fits:
			hint, model := "", "the header on line "+strconv.Itoa(header.line)
			if header.line == 0 {
				model = "a usual row"
			}
			if len(r.cells) > len(header.cells) {
				hint = "; a cell that contains the separator, such as a number with a comma, needs quotes"
			}
			return nil, fmt.Errorf("line %d has %d cells, but %s has %d%s", r.line, len(r.cells), model, len(header.cells), hint)
		case header.line == 0:
			rows = append(rows, r)
		case slices.Equal(r.cells, header.cells) && len(p.numeric) > 0:
			t.note("line %d repeats the header and was skipped", r.line)
		case i == 0 && (p.isUnits(r) || len(p.used) > 1 && r.isDashes()):
			t.note("line %d gives units and was skipped", r.line)
		case i == 0 && len(p.numeric) > 1 && p.wordsOnly(r):
			return nil, fmt.Errorf("lines %d and %d both have words above columns of numbers, so either could be the header: "+
				"remove one, or give the header's line", header.line, r.line)
		default:
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("the table has a header but no rows")
	}
	if last := len(rows) - 1; isSummary(rows[last], rows[:last]) {
		t.note("line %d sums up the table and was skipped", rows[last].line)
		rows = rows[:last]
	}
	return rows, nil
}

// findFootnotes returns where a last block of lone words begins after an empty row, or else 0.
func (p profile) findFootnotes(records []record) (at int) {
	if len(p.used) < 2 || len(p.numeric) == 0 {
		return 0
	}
	for i, r := range slices.Backward(records) {
		if filled(r.cells) != 1 || !IsWord(r.cells[0]) {
			break
		}
		if r.gap {
			at = i
		}
	}
	return at
}

func (p profile) wordsOnly(r record) bool {
	numbers, words := p.count(r)
	return numbers == 0 && 2*words > len(p.numeric)
}

// isSummary recognises a last row whose only word is one such as "Total", new to its column.
func isSummary(last record, above []record) bool {
	c := slices.IndexFunc(last.cells, summaryPattern.MatchString)
	if c < 0 || len(above) < 2 {
		return false
	}
	for i, cell := range last.cells {
		if _, word := kindOf(cell); word > 0 && i != c {
			return false
		}
	}
	return !slices.ContainsFunc(above, func(r record) bool { return summaryPattern.MatchString(r.at(c)) })
}
