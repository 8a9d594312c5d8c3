package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	yearPattern    = regexp.MustCompile(`^(1[89]|20)\d\d$`)
	summaryPattern = regexp.MustCompile(`(?i)^((grand )?totals?|totale|totaal|sum|summe|suma|somme|gesamt|average|mean)\s*:?$`)
)

// profile says which columns hold values, and which mostly numbers, judging by the body of a table.
type profile struct {
	width         int
	used, numeric []int
}

func profileOf(records []record) profile {
	const sampleRows = 400
	sample := records[:min(len(records), sampleRows)]
	sample = sample[len(sample)/2:] // Titles and notes are in the first half.
	var p profile
	widths := map[int]int{}
	for _, r := range sample {
		if widths[len(r.cells)]++; widths[len(r.cells)] >= widths[p.width] {
			p.width = len(r.cells)
		}
	}
	for c := range p.width {
		cells, numbers, words := 0, 0, 0
		for _, r := range sample {
			if len(r.cells) == p.width && r.cells[c] != "" {
				n, w := kindOf(r.cells[c])
				cells, numbers, words = cells+1, numbers+n, words+w
			}
		}
		if cells > 0 {
			p.used = append(p.used, c)
		}
		if numbers > 0 && numbers >= words {
			p.numeric = append(p.numeric, c)
		}
	}
	return p
}

func kindOf(cell string) (number, word int) {
	if isMissingNumber(cell) {
		return 0, 0
	}
	if _, ok := parseNumber(cell); ok {
		return 1, 0
	}
	return 0, 1
}

func (r record) at(c int) string {
	if c < len(r.cells) {
		return r.cells[c]
	}
	return ""
}

func (r record) isComment() bool { return strings.HasPrefix(r.cells[0], "#") && r.cells[0] != "#" }

// isDashes recognises a rule under the header, or the units of columns that have none.
func (r record) isDashes() bool { return strings.Trim(strings.Join(r.cells, ""), "-–—") == "" }

// count tells what a row has in the numeric columns.
func (p profile) count(r record) (numbers, words int) {
	for _, c := range p.numeric {
		n, w := kindOf(r.at(c))
		numbers, words = numbers+n, words+w
	}
	return numbers, words
}

// covers reports whether a row has a cell above every column. The first may be an unnamed index.
func (p profile) covers(r record) bool {
	return !slices.ContainsFunc(p.used, func(c int) bool { return r.at(c) == "" && c != p.used[0] })
}

func (p profile) allWords(r record) bool {
	numbers, words := p.count(r)
	return numbers == 0 && words > 0 && p.covers(r)
}

// hasYears recognises a header such as "country,2023,2024".
func (p profile) hasYears(r record) bool {
	return len(p.numeric) > 1 && !slices.ContainsFunc(p.numeric, func(c int) bool { return !yearPattern.MatchString(r.at(c)) })
}

// findHeader returns the index of the record that names the columns.
func (p profile) findHeader(records []record) (int, error) {
	const searched = 200
	partial := -1
	for i, r := range records[:min(len(records), searched)] {
		numbers, words := p.count(r)
		switch named := words > 0 || len(p.numeric) == 0 || p.hasYears(r); {
		case named && p.covers(r) && !p.yieldsToLater(records[i:]):
			return i, nil
		case named && filled(r.cells) > 1:
			partial = i
		case !named && numbers > 0 && len(r.cells) == p.width && 2*filled(r.cells) > len(p.used) && !p.beforeGap(records[i:]):
			if partial >= 0 {
				return partial, nil
			}
			return 0, fmt.Errorf("line %d has numbers, and no line above it names the columns: add a header, or give its line", r.line)
		}
	}
	return max(partial, 0), nil
}

// yieldsToLater reports whether the first record, which could be the header, is only a comment, a
// row of group names or an export's details above the real one.
func (p profile) yieldsToLater(records []record) bool {
	if len(records) < 3 {
		return false
	}
	r := records[0]
	if p.allWords(records[1]) && !p.isUnits(records[1]) && (r.isComment() || repeatedName(r.cells) != "") {
		return true
	}
	return p.beforeGap(records)
}

// beforeGap reports whether the records begin with a short block that an empty row and another
// header follow. Only in a narrow table can such a block look like the table itself.
func (p profile) beforeGap(records []record) bool {
	const longestBlock = 12
	if len(p.used) > 3 {
		return false
	}
	for i := 1; i < min(len(records)-1, longestBlock); i++ {
		if r := records[i]; r.gap {
			// A row that has a word among numbers by mistake follows rows of data.
			_, words := p.count(r)
			previous, _ := p.count(records[i-1])
			return p.allWords(r) && !slices.Equal(r.cells, records[0].cells) && (previous == 0 || words > 1)
		}
	}
	return false
}

// isUnits reports whether a row has nothing but units in the numeric columns.
func (p profile) isUnits(r record) bool {
	found := false
	for _, c := range p.numeric {
		if cell := r.at(c); !isMissingNumber(cell) {
			if _, ok := parseNumber(cell); ok || !isUnit(cell) && !strings.ContainsAny(cell[:1], "[(") {
				return false
			}
			found = true
		}
	}
	return found
}

func repeatedName(names []string) string {
	seen := map[string]bool{}
	for _, name := range names {
		if name != "" && seen[name] {
			return name
		}
		seen[name] = true
	}
	return ""
}

// arrange finds the header and the rows of data, and fills the columns with their text.
func (t *Table) arrange(records []record, headerLine int) (err error) {
	p := profileOf(records)
	at := slices.IndexFunc(records, func(r record) bool { return r.line == headerLine })
	if headerLine == 0 {
		if at, err = p.findHeader(records); err != nil {
			return err
		}
	} else if at < 0 {
		return fmt.Errorf("line %d, given as the header, begins no row", headerLine)
	}
	header := records[at]
	if at > 0 {
		t.note("the header is on line %d; the lines above it were skipped", header.line)
	}
	if len(header.cells) > maxCells/len(records) { // Rows may be shorter than a header that ends in empty cells.
		return fmt.Errorf("the table has more than the limit of %d cells", maxCells)
	}
	rows, err := t.dataRows(p, header, records[at+1:])
	if err != nil {
		return err
	}
	for _, r := range rows {
		t.Lines = append(t.Lines, r.line)
	}
	var names []string
	for c, name := range header.cells {
		if c == 0 && strings.HasPrefix(name, "# ") && len(name) > 2 && isCommentedHeader(header) {
			name = strings.TrimSpace(name[2:])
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
		if name == "" {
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

// isCommentedHeader tells NumPy's "# x,y" from a name such as "# of rooms".
func isCommentedHeader(header record) bool {
	return !strings.Contains(header.cells[0][2:], " ")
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
			hint := ""
			if len(r.cells) > len(header.cells) {
				hint = "; a cell that contains the separator, such as a number with a comma, needs quotes"
			}
			return nil, fmt.Errorf("line %d has %d cells, but the header on line %d has %d%s", r.line, len(r.cells), header.line, len(header.cells), hint)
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
