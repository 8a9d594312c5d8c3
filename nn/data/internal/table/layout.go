package table

import (
	"fmt"
	"regexp"
	"slices"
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
			return 0, fmt.Errorf("line %d has numbers, and no line above it names the columns: add a header, give its line, or say that there is none", r.line)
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
