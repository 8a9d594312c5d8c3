package gemm

import "github.com/adjoint-go/adjoint/internal/parallel"

// Costs are counted in float32 multiply-adds.
const (
	// parallelCost is the least work, about six microseconds, that repays moving data between cores.
	parallelCost = 320_000
	// readCost is that of bringing one element of an operand to a core.
	readCost = 4
	// taskRows bounds a task's height, so that a large product has tasks left to even out the load.
	taskRows = 1024
)

func (p *plan[T]) cost() float64 { return pieceCost(p.m, p.n) * float64(p.k) * float64(sizeOf[T]()/4) }

// pieceCost is the cost of an m×n piece of C, for each term of its sums.
func pieceCost(m, n int) float64 {
	return float64(m)*float64(n) + readCost*(float64(m)+2*float64(n))
}

// A grid cuts C into tasks.
type grid[T Float] struct {
	plan          plan[T]
	height, width int
	down          int
}

func (g *grid[T]) Do(task int) {
	piece := g.plan
	i, j := task%g.down*g.height, task/g.down*g.width
	piece.keepRows(i, min(g.height, piece.m-i))
	piece.keepCols(j, min(g.width, piece.n-j))
	piece.runSerial()
}

func (p *plan[T]) runThreaded() {
	threads := int(min(float64(parallel.Threads()), 2*p.cost()/parallelCost))
	if threads <= 1 {
		p.runSerial()
		return
	}
	w := getWorkspace[T]()
	g := &w.grid
	g.plan = *p
	g.height, g.width = p.bestPiece(threads)
	g.down = ceilDiv(p.m, g.height)
	parallel.Run(g.down*ceilDiv(p.n, g.width), g)
	g.plan = plan[T]{}
	w.release()
}

// bestPiece returns the size of task with which the last thread would finish soonest.
func (p *plan[T]) bestPiece(threads int) (height, width int) {
	shape := shapeFor[T]()
	fewestDown, fewestAcross := ceilDiv(p.m, taskRows), 1
	if p.m > streamRows {
		fewestAcross = ceilDiv(p.n, shape.block/min(p.k, maxDepth))
	}
	best := 0.0
	for across := fewestAcross; across < fewestAcross+threads; across++ {
		w := min(roundUp(ceilDiv(p.n, across), shape.panel), p.n)
		columns := ceilDiv(p.n, w)
		down := roundUp(fewestDown*columns, threads) / columns
		for _, down := range [...]int{down, down + 1} {
			h := min(roundUp(ceilDiv(p.m, down), 2), p.m)
			rounds := ceilDiv(columns*ceilDiv(p.m, h), threads)
			if cost := float64(rounds) * pieceCost(h, w); best == 0 || cost < best {
				best, height, width = cost, h, w
			}
		}
	}
	return height, width
}
