package reference

import (
	"cmp"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
)

func init() {
	registerByKind(0, gather[float64], gather[int64])
	registerByKind(0, scatter[float64], scatter[int64])
	registerByKind(0, sortLanes[float64], sortLanes[int64])
}

func gather[N number](k kernel.Gather, a kernel.Args) {
	source, out := readLanes[N](a.In[0], k.Dim), readLanes[N](a.Out[0], k.Dim)
	for i, positions := range readLanes[int64](a.In[1], k.Dim).all() {
		for j, position := range positions {
			out.at(i)[j] = source.at(i)[position]
		}
	}
	out.writeBack()
}

func scatter[N number](k kernel.Scatter, a kernel.Args) {
	source, out := readLanes[N](a.In[0], k.Dim), readLanes[N](a.Out[0], k.Dim)
	for i, positions := range readLanes[int64](a.In[1], k.Dim).all() {
		for j, position := range positions {
			if k.Add {
				out.at(i)[position] += source.at(i)[j]
			} else {
				out.at(i)[position] = source.at(i)[j]
			}
		}
	}
	out.writeBack()
}

func sortLanes[N number](k kernel.Sort, a kernel.Args) {
	in, out := readLanes[N](a.In[0], k.Dim), readLanes[int64](a.Out[0], k.Dim)
	for i, lane := range in.all() {
		order := make([]int64, len(lane))
		for j := range order {
			order[j] = int64(j)
		}
		slices.SortStableFunc(order, func(p, q int64) int {
			if k.Descending {
				p, q = q, p
			}
			if isNaN(lane[p]) || isNaN(lane[q]) { // cmp puts NaN first
				p, q = q, p
			}
			return cmp.Compare(lane[p], lane[q])
		})
		copy(out.at(i), order)
	}
	out.writeBack()
}
