package data

import (
	"fmt"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/nn/data/internal/table"
)

// Table is an immutable set of named columns, each of numbers or of text. Methods find a column by
// its exact name or else without regard to letter case, spaces, hyphens and underscores.
type Table struct {
	columns []table.Column
	lines   []int // each row's line in the file
	notes   []string
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.lines) }

// Names returns the names of the columns, in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.Name
	}
	return names
}

// Notes says what reading skipped or reinterpreted, such as a title, a row of totals or a unit.
func (t *Table) Notes() []string { return slices.Clone(t.notes) }

func (t *Table) column(name string) (table.Column, error) {
	i, err := table.Find(t.columns, name)
	if err != nil {
		return table.Column{}, fmt.Errorf("data: %w", err)
	}
	return t.columns[i], nil
}

// Numbers returns a copy of a column of numbers, with NaN for its missing cells.
func (t *Table) Numbers(name string) ([]float64, error) {
	c, err := t.column(name)
	if err != nil {
		return nil, err
	}
	if c.Numbers != nil {
		return slices.Clone(c.Numbers), nil
	}
	if row := slices.IndexFunc(c.Text, table.IsWord); row >= 0 {
		return nil, fmt.Errorf("data: column %q is text, not numbers: line %d has %.40q", c.Name, t.lines[row], c.Text[row])
	}
	return nil, fmt.Errorf("data: column %q is text, not numbers", c.Name)
}

// Text returns a copy of a column as text, with "" for its missing cells.
func (t *Table) Text(name string) ([]string, error) {
	c, err := t.column(name)
	if err != nil {
		return nil, err
	}
	return slices.Clone(textOf(c)), nil
}

func textOf(c table.Column) []string {
	if c.Numbers == nil {
		return c.Text
	}
	text := make([]string, len(c.Numbers))
	for i, v := range c.Numbers {
		text[i] = formatNumber(v)
	}
	return text
}

func isMissing(c table.Column, row int) bool {
	if c.Numbers == nil {
		return c.Text[row] == ""
	}
	return math.IsNaN(c.Numbers[row])
}

// Missing returns the number of missing cells in each column that has any.
func (t *Table) Missing() map[string]int {
	counts := map[string]int{}
	for _, c := range t.columns {
		for row := range t.Len() {
			if isMissing(c, row) {
				counts[c.Name]++
			}
		}
	}
	return counts
}

// DropMissing returns the rows that have a value in each of the named columns.
func (t *Table) DropMissing(names ...string) (*Table, error) {
	rows := ascending(t.Len())
	for _, name := range names {
		c, err := t.column(name)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(row int) bool { return isMissing(c, row) })
	}
	return t.rows(rows), nil
}

// Split divides the rows as the function [Split] divides samples. Both parts keep the table's order.
func (t *Table) Split(fraction float64, seed uint64) (first, rest *Table, err error) {
	a, b, err := splitIndices(t.Len(), fraction, seed)
	if err != nil {
		return nil, nil, fmt.Errorf("data.Table.Split: %w", err)
	}
	return t.rows(a), t.rows(b), nil
}

func (t *Table) rows(indices []int) *Table {
	part := &Table{lines: pick(t.lines, indices), notes: t.notes}
	for _, c := range t.columns {
		part.columns = append(part.columns, table.Column{Name: c.Name, Numbers: pick(c.Numbers, indices), Text: pick(c.Text, indices)})
	}
	return part
}

// WithNumbers returns the table with a column of numbers, which replaces one of exactly that name
// or else goes last.
func (t *Table) WithNumbers(name string, values []float64) (*Table, error) {
	if len(values) != t.Len() {
		return nil, fmt.Errorf("data.Table.WithNumbers: %d values for %d rows", len(values), t.Len())
	}
	with := &Table{columns: slices.Clone(t.columns), lines: t.lines, notes: t.notes}
	c := table.Column{Name: name, Numbers: append([]float64{}, values...)}
	if i := slices.Index(t.Names(), name); i >= 0 {
		with.columns[i] = c
	} else {
		with.columns = append(with.columns, c)
	}
	return with, nil
}
