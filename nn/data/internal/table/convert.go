package table

import (
	"cmp"
	"fmt"
	"math"
)

// survey is what a column's cells say about its notation. The rows are the first of their kind, or -1.
type survey struct {
	values                       []number
	numbers, words               int
	word                         int
	onlyPoint, onlyComma, either int
}

func surveyOf(cells []string) survey {
	s := survey{values: make([]number, len(cells)), word: -1, onlyPoint: -1, onlyComma: -1, either: -1}
	first := func(row *int, i int) {
		if *row < 0 {
			*row = i
		}
	}
	for i, cell := range cells {
		s.values[i] = number{point: math.NaN(), comma: math.NaN()}
		if isMissingNumber(cell) {
			continue
		}
		n, ok := parseNumber(cell)
		if !ok {
			s.words++
			first(&s.word, i)
			continue
		}
		s.values[i] = n
		s.numbers++
		switch {
		case math.IsNaN(n.comma):
			first(&s.onlyPoint, i)
		case math.IsNaN(n.point):
			first(&s.onlyComma, i)
		case n.point != n.comma:
			first(&s.either, i)
		}
	}
	return s
}

// convert turns the columns of numbers into Numbers, and blanks the missing cells of the others.
func (t *Table) convert(forcedText map[string]bool, o Options) error {
	surveys := map[int]survey{}
	anyPoint, anyComma := false, false
	for i, c := range t.Columns {
		if !forcedText[c.Name] {
			s := surveyOf(c.Text)
			switch {
			case s.words == 0:
				surveys[i] = s
				anyPoint, anyComma = anyPoint || s.onlyPoint >= 0, anyComma || s.onlyComma >= 0
				continue
			case s.numbers >= 9*s.words || s.words == 1 && s.numbers > 2:
				return t.cellError(c, s.word, "is not a number, though %d cells of the column are: correct it, leave it empty, or read the column as text", s.numbers)
			case s.numbers > s.words:
				t.note("column %q was read as text, since %d of its cells are not numbers, such as %.40q on line %d",
					c.Name, s.words, c.Text[s.word], t.Lines[s.word])
			}
		}
		for row, cell := range c.Text {
			if isMissingText(cell) {
				c.Text[row] = ""
			}
		}
	}

	// The mark for a column whose own cells do not tell.
	var common rune
	if anyPoint && !anyComma {
		common = '.'
	} else if anyComma && !anyPoint {
		common = ','
	}
	for i := range t.Columns {
		if s, ok := surveys[i]; ok {
			mark, err := t.decimalMark(t.Columns[i], s, o, common, anyComma)
			if err != nil {
				return err
			}
			if t.Columns[i].Numbers, err = t.numbers(t.Columns[i], s, mark); err != nil {
				return err
			}
			t.Columns[i].Text = nil
		}
	}
	return nil
}

func (t *Table) decimalMark(c Column, s survey, o Options, common rune, anyComma bool) (rune, error) {
	switch {
	case o.DecimalMark == '.' && s.onlyComma >= 0:
		return 0, t.cellError(c, s.onlyComma, "is not a number with a decimal point")
	case o.DecimalMark == ',' && s.onlyPoint >= 0:
		return 0, t.cellError(c, s.onlyPoint, "is not a number with a decimal comma")
	case o.DecimalMark != 0:
		return o.DecimalMark, nil
	case s.onlyPoint >= 0 && s.onlyComma >= 0:
		early, late := min(s.onlyPoint, s.onlyComma), max(s.onlyPoint, s.onlyComma)
		return 0, t.cellError(c, late, "and %.40q on line %d use different decimal marks", c.Text[early], t.Lines[early])
	case s.onlyComma >= 0:
		return ',', nil
	case s.onlyPoint >= 0 || s.either < 0:
		return '.', nil
	case common != 0:
		return common, nil
	}
	// Programs that separate by commas or tabs write 1.234 for a fraction.
	n := s.values[s.either]
	if hasPoint := math.Abs(n.point) < math.Abs(n.comma); hasPoint && (o.Separator == ',' || o.Separator != ';' && !anyComma) {
		if o.Separator != ',' {
			t.note("column %q was read with decimal points, so %q on line %d is not thousands", c.Name, c.Text[s.either], t.Lines[s.either])
		}
		return '.', nil
	}
	return 0, t.cellError(c, s.either, "could be %v or %v, and the other numbers do not tell: give the decimal mark", n.point, n.comma)
}

func (t *Table) numbers(c Column, s survey, mark rune) ([]float64, error) {
	values := make([]float64, len(s.values))
	unit, unitRow := "", 0
	for row, n := range s.values {
		if values[row] = n.point; mark == ',' {
			values[row] = n.comma
		}
		if math.IsInf(values[row], 0) {
			return nil, t.cellError(c, row, "is not finite: correct it, or leave it empty")
		}
		if unit == "" {
			unit, unitRow = n.unit, row
		}
	}
	if unit == "" {
		return values, nil
	}
	for row, n := range s.values {
		// A bare 0.5 among percentages could mean 50%; elsewhere a unit is just left off.
		bare := unit
		if unit == "%" && !math.IsNaN(values[row]) {
			bare = ""
		}
		if cmp.Or(n.unit, bare) != unit {
			return nil, t.cellError(c, row, "and %.40q on line %d have different units: convert them, or read the column as text",
				c.Text[unitRow], t.Lines[unitRow])
		}
	}
	t.note("column %q was read without its unit %q", c.Name, unit)
	return values, nil
}

func (t *Table) cellError(c Column, row int, format string, args ...any) error {
	return fmt.Errorf("line %d, column %.60q: %.40q %s", t.Lines[row], c.Name, c.Text[row], fmt.Sprintf(format, args...))
}
