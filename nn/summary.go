package nn

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/adjoint-go/adjoint/internal/train"
)

// Summary returns a table of a model's parameters and buffers, with their totals. A shared one counts once.
func Summary(model any) string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) } // a Builder takes everything
	row("name", "shape", "dtype", "size", "role")
	firstName, totals := map[*train.Variable]string{}, map[string]int{}
	for _, m := range members(model) {
		name, layout, role := cmp.Or(m.name, "(unnamed)"), m.variable.Layout(), "trained"
		switch first, shared := firstName[m.variable]; {
		case shared:
			role = "same as " + first
		case !m.trained:
			role = "buffer"
		case m.variable.Frozen():
			role = "frozen"
		}
		firstName[m.variable] = cmp.Or(firstName[m.variable], name)
		totals[role] += layout.Size()
		dtype := layout.DType().String()
		if bits := m.variable.Bits(); bits != 0 {
			dtype = fmt.Sprint(bits, " bits")
		}
		row(name, fmt.Sprint(layout.Shape()), dtype, withCommas(layout.Size()), role)
	}
	_ = w.Flush()
	return fmt.Sprintf("%s%s parameters: %s trained, %s frozen", &table,
		withCommas(totals["trained"]+totals["frozen"]), withCommas(totals["trained"]), withCommas(totals["frozen"]))
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
