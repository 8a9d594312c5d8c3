package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Routine computes a run of elements from runs of up to three inputs. Those that it lacks are nil.
type Routine[F vec.Float] func(f *scalar.Function, dst, a, b, c []F)

// RoutineFor returns the vector code of a Map, or if chained of a Chain, or nil if there is none.
// It lets a compiled program take several functions through a tile while that is in the cache.
func RoutineFor[F vec.Float](f *scalar.Function, order scalar.Order, chained bool) Routine[F] {
	r, _ := tunedRoutine[F](f, order, chained)
	return Routine[F](r)
}
