package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/adjoint-go/adjoint/nn/data/internal/table"
	"github.com/adjoint-go/adjoint/tensor"
)

const (
	maxLabels = 256 // of one column
	maxMatrix = 1 << 29
)

// Feature is one column of an Encoder's matrix.
type Feature struct {
	Column string
	// Label is the text for which the feature is 1 and not 0. It is "" for a column of numbers.
	Label string
	// A number x is encoded as (x − Mean) / Scale. For a label they are 0 and 1.
	Mean, Scale float64
}

// String returns a name such as "weight" or "origin=japan".
func (f Feature) String() string {
	if f.Label == "" {
		return f.Column
	}
	return f.Column + "=" + f.Label
}

// Encoder turns the rows of tables into a matrix, by what it learned from the training rows alone.
//
// Numbers are standardised, and a missing one becomes the mean. Text is one-hot: each label that
// occurs twice or more gets a feature, up to the commonest 256, and any other or a missing one is
// all zeros. Labels that differ only in letter case are one label, unless they are codes of one or
// two characters. Columns that are constant or that identify rows are left out. Features are
// ordered by column name, so the order of a table's columns changes nothing.
type Encoder struct {
	features []Feature
	notes    []string
}

// EncoderOption configures NewEncoder.
type EncoderOption func(*encoderOptions)

type encoderOptions struct {
	exclude  []string
	fullRank bool
}

// Exclude leaves the named columns, such as the target, out of the matrix.
func Exclude(names ...string) EncoderOption {
	return func(o *encoderOptions) { o.exclude = append(o.exclude, names...) }
}

// FullRank leaves out each feature that, on the training rows, is a linear combination of a
// constant and the features before it, so that a linear model has one solution. Of a text column's
// labels that is the commonest, which becomes the baseline. Missing and rare labels count as that
// one, unless they are a tenth of the rows and at least five: then they are the baseline.
func FullRank() EncoderOption { return func(o *encoderOptions) { o.fullRank = true } }

// NewEncoder learns the means, scales and labels of the training rows.
func NewEncoder(train *Table, opts ...EncoderOption) (*Encoder, error) {
	var o encoderOptions
	for _, opt := range opts {
		opt(&o)
	}
	columns := slices.Clone(train.columns)
	for _, name := range o.exclude {
		excluded, err := train.column(name)
		if err != nil {
			return nil, err
		}
		columns = slices.DeleteFunc(columns, func(c table.Column) bool { return c.Name == excluded.Name })
	}
	slices.SortFunc(columns, func(a, b table.Column) int {
		return cmp.Or(cmp.Compare(table.NameKey(a.Name), table.NameKey(b.Name)), cmp.Compare(a.Name, b.Name))
	})

	e := &Encoder{}
	for _, c := range columns {
		if c.Numbers == nil {
			e.addLabels(c, o.fullRank)
		} else if err := e.addNumbers(c); err != nil {
			return nil, err
		}
	}
	if o.fullRank {
		if err := e.dropDependent(train); err != nil {
			return nil, err
		}
	}
	if len(e.features) == 0 {
		return nil, errors.New("data.NewEncoder: no column gives a feature: each is excluded, constant or has no label twice")
	}
	return e, nil
}

// Features describes the matrix's columns, in order.
func (e *Encoder) Features() []Feature { return slices.Clone(e.features) }

// Notes says which columns and labels were left out or merged, and why.
func (e *Encoder) Notes() []string { return slices.Clone(e.notes) }

func (e *Encoder) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

func (e *Encoder) addNumbers(c table.Column) error {
	present := slices.DeleteFunc(slices.Clone(c.Numbers), math.IsNaN)
	if len(present) == 0 || slices.Min(present) == slices.Max(present) {
		e.note("column %q was left out: it is empty or constant", c.Name)
		return nil
	}
	mean, scale := stat.PopMeanStdDev(present, nil)
	if !(scale > 0) || math.IsInf(scale, 0) {
		return fmt.Errorf("data.NewEncoder: the numbers of column %q are too large or too small to standardise", c.Name)
	}
	e.features = append(e.features, Feature{Column: c.Name, Mean: mean, Scale: scale})
	return nil
}

func (e *Encoder) addLabels(c table.Column, fullRank bool) {
	spellings := map[string]int{}
	for _, cell := range c.Text {
		spellings[cell]++
	}
	present := len(c.Text) - spellings[""]
	delete(spellings, "")

	// Each label goes by its commonest spelling.
	counts, labels := map[string]int{}, map[string]string{}
	var merged []string
	for _, spelling := range commonestFirst(spellings) {
		key := table.LabelKey(spelling)
		if counts[key] += spellings[spelling]; labels[key] == "" {
			labels[key] = spelling
		} else {
			merged = append(merged, spelling)
		}
	}
	keys := commonestFirst(counts)
	kept := slices.DeleteFunc(slices.Clone(keys[:min(len(keys), maxLabels)]), func(key string) bool { return counts[key] < 2 })
	const fewLabels = 20
	switch {
	case len(keys) == 0 || counts[keys[0]] == len(c.Text):
		e.note("column %q was left out: it is empty or constant", c.Name)
		return
	case len(kept) == 0 || len(keys) > fewLabels && 2*len(keys) > present:
		e.note("column %q was left out: most of its cells are unique, like names", c.Name)
		return
	case len(kept) < len(keys):
		e.note("column %q: %d rare labels have no feature", c.Name, len(keys)-len(kept))
	}
	if merged != nil {
		e.note("column %q: %d other spellings were merged, such as %q with %q", c.Name, len(merged), merged[0], labels[table.LabelKey(merged[0])])
	}
	uncoded := len(c.Text)
	for _, key := range kept {
		uncoded -= counts[key]
	}
	// The commonest goes last, where FullRank finds it dependent if every row has a label.
	slices.Sort(kept[1:])
	coded := append(kept[1:], kept[0])
	// Otherwise a few rows without one would be the baseline, and their noise would enter every coefficient.
	if fullRank && len(kept) > 1 && uncoded > 0 && uncoded < max(5, len(c.Text)/10) {
		e.note("column %q: its baseline is %q, and %d missing or rare labels count as that", c.Name, labels[kept[0]], uncoded)
		coded = kept[1:]
	}
	for _, key := range coded {
		e.features = append(e.features, Feature{Column: c.Name, Label: labels[key], Scale: 1})
	}
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// dropDependent orthogonalises the centred features in order, by modified Gram–Schmidt.
func (e *Encoder) dropDependent(train *Table) error {
	const tolerance = 1e-7 // As in R's lm.
	matrix, err := e.matrix(train)
	if err != nil {
		return err
	}
	var basis [][]float64
	var kept []Feature
	for j, f := range e.features {
		v := make([]float64, train.Len())
		for row := range v {
			v[row] = matrix[row*len(e.features)+j]
		}
		length := floats.Norm(v, 2)
		floats.AddConst(-stat.Mean(v, nil), v)
		for _, b := range basis {
			floats.AddScaled(v, -floats.Dot(v, b), b)
		}
		if left := floats.Norm(v, 2); left > tolerance*length {
			floats.Scale(1/left, v)
			basis, kept = append(basis, v), append(kept, f)
		} else {
			e.note("%v was left out: it follows from the other features", f)
		}
	}
	e.features = kept
	return nil
}

// Encode returns a Float64 matrix with a row for each of t's and a column for each feature.
// The table may have other columns too, and its own order.
func (e *Encoder) Encode(t *Table) (*tensor.Tensor, error) {
	matrix, err := e.matrix(t)
	if err != nil {
		return nil, err
	}
	return tensor.FromSlice(matrix, t.Len(), len(e.features)), nil
}

func (e *Encoder) matrix(t *Table) ([]float64, error) {
	width := len(e.features)
	if t.Len() > maxMatrix/max(width, 1) {
		return nil, fmt.Errorf("data.Encoder: %d rows of %d features exceed the limit of %d elements", t.Len(), width, maxMatrix)
	}
	matrix := make([]float64, t.Len()*width)
	for j := 0; j < width; {
		f := e.features[j]
		if f.Label == "" {
			values, err := t.Numbers(f.Column)
			if err != nil {
				return nil, err
			}
			for row, v := range values {
				if !math.IsNaN(v) {
					matrix[row*width+j] = (v - f.Mean) / f.Scale
				}
			}
			j++
			continue
		}
		cells, err := t.Text(f.Column)
		if err != nil {
			return nil, err
		}
		places := map[string]int{}
		for ; j < width && e.features[j].Column == f.Column; j++ {
			places[table.LabelKey(e.features[j].Label)] = j
		}
		for row, cell := range cells {
			if place, ok := places[table.LabelKey(cell)]; ok {
				matrix[row*width+place] = 1
			}
		}
	}
	return matrix, nil
}
