// Package table reads delimited text as people save it. It works out the separator,
// the header and the notation of numbers, and refuses a table that can be read in two ways.
// docs/files.md states the rules.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// MaxBytes is the largest file that is read.
	MaxBytes = 1 << 30

	maxCells   = 50_000_000
	maxColumns = 100_000
)

// Options settle what is otherwise worked out from the file.
type Options struct {
	Separator   rune
	DecimalMark rune
	HeaderLine  int
	NoHeader    bool
	Text        []string // columns that are text, whatever they look like
	Ignore      []string // columns that are left out
}

// Table is a parsed file.
type Table struct {
	Columns []Column
	Lines   []int    // where each row begins
	Notes   []string // what was skipped or reinterpreted
}

// Column holds Numbers, with NaN for a missing cell, or else Text, with "".
type Column struct {
	Name    string
	Numbers []float64
	Text    []string
}

func (t *Table) note(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Parse reads the bytes of a file.
func Parse(data []byte, o Options) (*Table, error) {
	if o.DecimalMark != 0 && o.DecimalMark != '.' && o.DecimalMark != ',' {
		return nil, fmt.Errorf("the decimal mark must be a point or a comma, not %q", o.DecimalMark)
	}
	if strings.ContainsRune("\"\r\n", o.Separator) {
		return nil, fmt.Errorf("%q cannot be the separator", o.Separator)
	}
	if o.NoHeader && o.HeaderLine != 0 {
		return nil, errors.New("NoHeader and HeaderLine contradict each other")
	}
	t := &Table{}
	text, err := t.decode(data)
	if err != nil {
		return nil, err
	}
	text, declared := cutSeparatorLine(text)
	if o.Separator = cmp.Or(o.Separator, declared); o.Separator == 0 {
		o.Separator = findSeparator(text)
	}
	records, empty, err := split(text, o.Separator, maxCells)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, errors.New("the file holds no table")
	}
	if err := t.arrange(records, empty, o); err != nil {
		return nil, err
	}
	ignored, err := t.findAll(o.Ignore)
	if err != nil {
		return nil, err
	}
	forced, err := t.findAll(o.Text)
	if err != nil {
		return nil, err
	}
	t.Columns = slices.DeleteFunc(t.Columns, func(c Column) bool { return ignored[c.Name] })
	if err := t.convert(forced, o); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Table) findAll(names []string) (map[string]bool, error) {
	found := map[string]bool{}
	for _, name := range names {
		i, err := Find(t.Columns, name)
		if err != nil {
			return nil, err
		}
		found[t.Columns[i].Name] = true
	}
	return found, nil
}

// Find returns the index of the column with exactly that name or, failing that, of the only one
// whose name has the same NameKey.
func Find(columns []Column, name string) (int, error) {
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i, nil
	}
	found, key := -1, NameKey(name)
	var names []string
	for i, c := range columns {
		if NameKey(c.Name) == key {
			if found >= 0 {
				return 0, fmt.Errorf("column %q could be %q or %q", name, columns[found].Name, c.Name)
			}
			found = i
		}
		names = append(names, c.Name)
	}
	if found < 0 {
		return 0, fmt.Errorf("there is no column %q; the columns are %s", name, list(names))
	}
	return found, nil
}

// list quotes the first few names.
func list(names []string) string {
	const shown = 30
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
