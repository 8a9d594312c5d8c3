package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Routine computes a run of elements from runs of up to three inputs. Those that it lacks are nil.
type Routine[F vec.Float] func(f *scalar.Function, dst, a, b, c []F)

// RoutineFor returns the vector code of a Map, or if chained of a Chain, or nil if there is none.
// It lets a compiled program take several functions through a tile while that is in the cache.
func RoutineFor[F vec.Float](f *scalar.Function, order scalar.Order, chained bool) Routine[F] {
	var found Routine[F]
	switch found := any(&found).(type) {
	case *Routine[float32]:
		if t := findTuned(f, order, chained, raw.Float32); t != nil {
			*found = Routine[float32](t.single)
		}
	case *Routine[float64]:
		if t := findTuned(f, order, chained, raw.Float64); t != nil {
			*found = Routine[float64](t.double)
		}
	}
	return found
}
