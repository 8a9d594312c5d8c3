package cpu

import (
	"sync"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// laneGroup is how many neighbouring lanes are staged together, so that whole cache lines are used.
const laneGroup = 16

// laneFunc computes one lane of the output from those of the inputs.
type laneFunc func(dst, a, b []byte)

// acrossFunc computes count lanes at once. Each operand holds the first element of every lane,
// then the second of every lane, and so on.
type acrossFunc func(dst, a, b []byte, count int)

// acrossGroup is the most lanes that an acrossFunc is given.
const acrossGroup = 128

// lanes applies a function to the vectors that run along one axis. Lanes that are not consecutive
// in memory pass through a buffer, so the result does not depend on the strides. The function
// gets half floats as float32.
type lanes struct {
	apply                   laneFunc
	across                  acrossFunc // if set, it replaces apply
	data                    block
	width, length, step     offsets
	operands                int
	dtypes                  dtypes
	outer                   layout
	rows                    axis
	height, groups, perTask int

	axes [usualRank]axis
}

var laneJobs = sync.Pool{New: func() any { return new(lanes) }}

// runLanes applies a function along dim of the operands: the output, then one or two inputs.
func runLanes(apply laneFunc, dim, grain int, operands ...*raw.Tensor) {
	w := laneJobs.Get().(*lanes)
	w.apply, w.across = apply, nil
	w.run(dim, grain, operands)
}

// runAcrossLanes is runLanes for lanes that are too short to fill vectors on their own.
func runAcrossLanes(apply acrossFunc, dim, grain int, operands ...*raw.Tensor) {
	w := laneJobs.Get().(*lanes)
	w.apply, w.across = nil, apply
	w.run(dim, grain, operands)
}

func (w *lanes) run(dim, grain int, operands []*raw.Tensor) {
	w.operands, w.dtypes = len(operands), dtypesOf(operands...)
	for i, t := range operands {
		w.data[i], w.width[i], w.length[i], w.step[i] = t.Bytes(), t.DType().Size(), t.Shape()[dim], t.Strides()[dim]
	}
	l := newLayout(w.axes[:0], dim, operands...).coalesced()
	w.outer, w.rows = l.take(len(l) - 1)
	switch {
	case w.across != nil:
		w.height = min(w.rows.size, acrossGroup)
	case w.step[1] == 1 || w.length[1] > memoryGrain:
		w.height = min(w.rows.size, countPieces(tileSize, w.length[1]))
	default:
		w.height = min(w.rows.size, laneGroup)
	}
	w.groups, w.perTask = countPieces(w.rows.size, w.height), countPieces(grain, w.height*w.length[1])
	parallel.Run(countPieces(w.outer.count()*w.groups, w.perTask), w)
	w.data = block{}
	laneJobs.Put(w)
}

// Do implements parallel.Work.
func (w *lanes) Do(task int) {
	var buffers block
	halves := widener{dtypes: w.dtypes}
	defer halves.release()
	for i := range w.operands {
		if w.across != nil || w.step[i] != 1 && w.length[i] > 1 {
			buffers[i] = pool.Get(w.height * w.length[i] * w.width[i])
		}
	}
	for group := task * w.perTask; group < min((task+1)*w.perTask, w.outer.count()*w.groups); group++ {
		at, row := w.outer.locate(group/w.groups), group%w.groups*w.height
		rows := min(w.height, w.rows.size-row)
		var home, used [3]tile
		for i := range w.operands {
			home[i] = tile{w.data[i][(at[i]+row*w.rows.stride[i])*w.width[i]:], w.rows.stride[i], w.step[i]}
			switch {
			case buffers[i] == nil:
				used[i] = home[i]
				continue
			case w.across != nil:
				used[i] = tile{buffers[i][:rows*w.length[i]*w.width[i]], 1, rows}
			default:
				used[i] = tile{buffers[i], w.length[i], 1}
			}
			if i > 0 {
				copyTile(used[i], home[i], rows, w.length[i], w.width[i])
			}
		}
		w.compute(&used, rows, &halves)
		if buffers[0] != nil {
			copyTile(home[0], used[0], rows, w.length[0], w.width[0])
		}
	}
	for _, buffer := range &buffers {
		if buffer != nil {
			pool.Put(buffer)
		}
	}
}

func (w *lanes) compute(tiles *[3]tile, rows int, halves *widener) {
	if w.across != nil {
		b := halves.widen(block{tiles[0].data, tiles[1].data, tiles[2].data})
		w.across(b[0], b[1], b[2], rows)
		halves.narrow(tiles[0].data)
		return
	}
	var lane block
	widens := w.dtypes.anyHalf()
	for r := range rows {
		for i := range w.operands {
			lane[i] = tiles[i].data[r*tiles[i].rowStride*w.width[i]:][:w.length[i]*w.width[i]]
		}
		if !widens {
			w.apply(lane[0], lane[1], lane[2])
			continue
		}
		b := halves.widen(lane)
		w.apply(b[0], b[1], b[2])
		halves.narrow(lane[0])
	}
}
