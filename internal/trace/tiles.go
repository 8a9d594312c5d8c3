package trace

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// tileBytes is the size of one operand's tile. Several fit the first cache.
const tileBytes = 4 << 10

// workPerTask is how many elements times steps are worth a thread's task.
const workPerTask = 64 << 10

// replayer is a tiledRun of either dtype. Both methods take the memory of each buffer.
type replayer interface {
	replay(memory []*raw.Storage)
	// compute takes a range of elements through the run on this thread, and adds to its sums.
	compute(memory []*raw.Storage, sums []float64, lo, hi int)
}

// tiledRun is a run, ready to replay.
type tiledRun[F vec.Float] struct {
	size, tile   int // in elements
	tilesPerTask int
	steps        []tiledStep[F]
	repeats      []repeat
	scratch      int // elements for each task: the tiles of private results, and the repeats
	sums         int
}

type tiledStep[F vec.Float] struct {
	routine  cpu.Routine[F] // nil for a sum
	numbers  *byNumbers     // if not nil, it takes the routine's place
	function *scalar.Function
	operands [4]location // the result, then the inputs
	count    int
	sum      int     // its number among the sums
	divisor  float64 // of a sum
}

// location says where a step finds a tile.
type location struct {
	buffer int // or inScratch
	offset int
	period int // if not 0, the scratch holds an operand that repeats so often
}

const inScratch = -1

// repeat is an operand that each task writes into its scratch, over and over, for one tile and one period more.
type repeat struct{ buffer, offset, period, at int }

// newTiledRun lays a run out. Results that private marks are read by no step outside it.
func newTiledRun[F vec.Float](r *run, private func(buffer int) bool) *tiledRun[F] {
	t := &tiledRun[F]{size: r.kind.size, tile: min(r.kind.size, tileBytes/r.kind.dtype.Size())}
	t.tilesPerTask = max(workPerTask/(t.tile*len(r.steps)), 1)
	lastUse := map[int]int{}
	steps, numbers := withNumbersApart(r, private)
	t.steps = make([]tiledStep[F], 0, len(steps))
	for i, s := range steps {
		for _, o := range s.in {
			lastUse[o.buffer] = i
		}
	}
	held, repeated := map[int]int{}, map[repeat]int{} // where in the scratch
	var spare []int
	for i, s := range steps {
		next := tiledStep[F]{numbers: numbers[i], count: 1 + len(s.in)}
		for k, o := range s.in {
			at, inTile := held[o.buffer]
			switch period := periodOf(o, domainOf(s)); {
			case inTile:
				next.operands[1+k] = location{buffer: inScratch, offset: at}
			case period == t.size:
				next.operands[1+k] = location{buffer: o.buffer, offset: o.offset}
			default:
				next.operands[1+k] = t.repeatOf(repeat{o.buffer, o.offset, period, 0}, repeated)
			}
		}
		result := s.out[0].buffer
		next.operands[0] = location{buffer: result}
		if mean, sums := ops.AsSum(s.op); sums {
			next.sum, next.divisor = t.sums, 1
			t.sums++
			if mean {
				next.divisor = float64(t.size)
			}
		} else {
			e, _ := ops.AsElementwise(s.op)
			next.routine, next.function = cpu.RoutineFor[F](e.Func, e.Order, e.Chained), e.Func
			if private(result) {
				held[result], spare = t.takeTile(spare)
				next.operands[0] = location{buffer: inScratch, offset: held[result]}
			}
		}
		for _, o := range s.in {
			if at, inTile := held[o.buffer]; inTile && lastUse[o.buffer] == i {
				delete(held, o.buffer)
				spare = append(spare, at)
			}
		}
		t.steps = append(t.steps, next)
	}
	return t
}

func (t *tiledRun[F]) takeTile(spare []int) (at int, left []int) {
	if last := len(spare) - 1; last >= 0 {
		return spare[last], spare[:last]
	}
	return t.reserve(t.tile), nil
}

func (t *tiledRun[F]) reserve(elements int) (at int) {
	const vector = 16
	at = t.scratch
	t.scratch += (elements + vector - 1) / vector * vector
	return at
}

func (t *tiledRun[F]) repeatOf(r repeat, repeated map[repeat]int) location {
	at, ok := repeated[r]
	if !ok {
		at = t.reserve(t.tile + r.period - 1)
		repeated[r] = at
		r.at = at
		t.repeats = append(t.repeats, r)
	}
	return location{buffer: inScratch, offset: at, period: r.period}
}

// replay computes the run, given the memory of each buffer.
func (t *tiledRun[F]) replay(memory []*raw.Storage) {
	tiles := (t.size + t.tile - 1) / t.tile
	var few [16]float64
	if tiles <= t.tilesPerTask && t.sums <= len(few) {
		t.compute(memory, few[:], 0, t.size)
		t.finishSums(memory, few[:t.sums])
		return
	}
	// Each task has its own partial sums, so the result does not depend on the threads.
	tasks := (tiles + t.tilesPerTask - 1) / t.tilesPerTask
	partials := pool.Slice[float64](tasks * t.sums)
	defer pool.Release(partials)
	clear(partials)
	parallel.Tasks(tasks, func(task int) {
		t.compute(memory, partials[task*t.sums:], task*t.tilesPerTask*t.tile, min((task+1)*t.tilesPerTask*t.tile, t.size))
	})
	t.finishSums(memory, partials)
}

func (t *tiledRun[F]) compute(memory []*raw.Storage, sums []float64, lo, hi int) {
	var scratch []F
	if t.scratch > 0 {
		scratch = pool.Slice[F](t.scratch)
		defer pool.Release(scratch)
	}
	for _, r := range t.repeats {
		fillRepeating(scratch[r.at:][:t.tile+r.period-1], elementsOf[F](memory[r.buffer])[r.offset:][:r.period])
	}
	var data [4][]F
	for start := lo; start < hi; start += t.tile {
		n := min(t.tile, hi-start)
		for i := range t.steps {
			s := &t.steps[i]
			data[2], data[3] = nil, nil
			for k := range s.count {
				switch at := &s.operands[k]; {
				case k == 0 && s.routine == nil:
				case at.buffer != inScratch:
					data[k] = elementsOf[F](memory[at.buffer])[at.offset+start:][:n]
				case at.period > 1:
					data[k] = scratch[at.offset+start%at.period:][:n]
				default:
					data[k] = scratch[at.offset:][:n]
				}
			}
			switch {
			case s.routine == nil:
				sums[s.sum] += vec.Sum(data[1])
			case s.numbers != nil:
				applyNumbers(s.numbers, memory, data[0], data[1])
			default:
				s.routine(s.function, data[0], data[1], data[2], data[3])
			}
		}
	}
}

func (t *tiledRun[F]) finishSums(memory []*raw.Storage, partials []float64) {
	for i := 0; t.sums > 0 && i < len(t.steps); i++ {
		s := &t.steps[i]
		if s.routine != nil {
			continue
		}
		total := 0.0
		for k := s.sum; k < len(partials); k += t.sums {
			total += partials[k]
		}
		elementsOf[F](memory[s.operands[0].buffer])[0] = F(total / s.divisor)
	}
}

func fillRepeating[F vec.Float](dst, period []F) {
	if len(period) == 1 {
		vec.Fill(dst, float64(period[0]))
		return
	}
	for done := copy(dst, period); done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

func elementsOf[F vec.Float](s *raw.Storage) []F {
	return unsafe.Slice((*F)(unsafe.Pointer(unsafe.SliceData(s.Host))), len(s.Host)/int(unsafe.Sizeof(F(0))))
}
