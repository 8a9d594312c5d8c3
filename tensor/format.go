package tensor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/raw"
)

const (
	printLimit = 1000 // tensors with more elements are abbreviated
	printEdge  = 3    // to this many at each end of a dim
)

// String prints the elements in nested brackets. A tensor of more than 1000 shows only the ends of
// each dim; then, and when it is empty, its dtype and shape follow.
func (t *Tensor) String() string { return t.render("%v") }

// Format implements fmt.Formatter. A numeric verb such as %.3f applies to each element.
func (t *Tensor) Format(state fmt.State, verb rune) {
	format := "%v"
	if strings.ContainsRune("bdeEfFgGoxX", verb) {
		format = fmt.FormatString(state, verb)
	}
	_, _ = fmt.Fprint(state, t.render(format))
}

func (t *Tensor) render(format string) string {
	if t == nil {
		return "<nil>"
	}
	var text string
	t.value().Read("String", func(host *raw.Tensor) { text = render(host, format) })
	return text
}

func render(source *raw.Tensor, format string) string {
	description := fmt.Sprintf(" %s%v", source.DType(), source.Shape())
	if source.Size() == 0 {
		return "[]" + description
	}
	p := printer{source: source, format: format, abbreviate: source.Size() > printLimit}
	if source.Rank() > 1 { // a first pass finds the width of the columns
		p.print(0, 0)
		p.width, p.printed = p.widest, 0
		p.Reset()
	}
	p.print(0, 0)
	if p.abbreviate {
		p.WriteString(description)
	}
	return p.String()
}

type printer struct {
	strings.Builder
	source                 *raw.Tensor
	format                 string
	abbreviate             bool
	width, widest, printed int
}

func (p *printer) print(axis, position int) {
	rank := p.source.Rank()
	if axis == rank {
		text := p.element(position)
		p.widest = max(p.widest, len(text))
		p.printed++
		fmt.Fprintf(&p.Builder, "%*s", p.width, text)
		return
	}
	separator := " "
	if axis < rank-1 {
		separator = strings.Repeat("\n", rank-1-axis) + strings.Repeat(" ", axis+1)
	}
	p.WriteString("[")
	for i, size := 0, p.source.Shape()[axis]; i < size; i++ {
		if i > 0 {
			p.WriteString(separator)
		}
		if p.printed > printLimit { // many short dims
			p.WriteString("...")
			break
		}
		if p.abbreviate && i == printEdge && size > 2*printEdge {
			p.WriteString("..." + separator)
			i = size - printEdge
		}
		p.print(axis+1, position+i*p.source.Strides()[axis])
	}
	p.WriteString("]")
}

func (p *printer) element(position int) string {
	one := p.source.View(nil, nil, position)
	switch dtype := one.DType(); {
	case dtype == Float64, !dtype.IsFloat() && slices.Contains([]byte("eEfFgG"), p.format[len(p.format)-1]):
		return fmt.Sprintf(p.format, raw.Read[float64](one)[0])
	case dtype.IsFloat():
		return fmt.Sprintf(p.format, raw.Read[float32](one)[0])
	case dtype == Bool && p.format == "%v":
		return fmt.Sprint(raw.Read[int64](one)[0] != 0)
	}
	return fmt.Sprintf(p.format, raw.Read[int64](one)[0])
}
