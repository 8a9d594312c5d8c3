package cpu

import (
	"math"
	"sync"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Attention holds the scores of one tile of queries at a time, while they are in cache. The gradient
// computes them again, so the forward pass saves nothing.

func init() {
	registerFloatKernel(maskedAttention[float32], maskedAttention[float64])
	registerFloatKernel(maskedAttentionGrad[float32], maskedAttentionGrad[float64])
}

const (
	attentionGrain  = 1 << 16 // multiply-adds in a task of small heads
	attentionHeight = 96      // the most queries in a tile
	attentionSpan   = 288     // queries in a task of the forward pass; a multiple of every tile's height
	fewQueries      = 8       // so few read the keys where they lie: packing would cost more than their scores
)

// attentionPlan is one call. A head is one position along the leading axes.
type attentionPlan[T vec.Float] struct {
	kernel.Attention
	kernel.Args
	heads, queries, keys int
	depth, width         int // the features of a key, and of a value
	height, stride       int // of a tile of scores
}

func planAttention[T vec.Float](k kernel.Attention, a kernel.Args) *attentionPlan[T] {
	q, v, last := a.In[0], a.In[2], a.In[0].Rank()-1
	p := &attentionPlan[T]{Attention: k, Args: a}
	p.queries, p.depth, p.keys, p.width = q.Shape()[last-1], q.Shape()[last], v.Shape()[last-1], v.Shape()[last]
	p.heads = q.Size() / p.queries / p.depth
	switch p.height = attentionHeight; {
	case k.Causal && p.queries+k.Offset <= 192: // a short tile wastes less above the diagonal
		p.height = 24
	case k.Causal || p.keys > 512:
		p.height = 48
	}
	p.height = min(p.height, p.queries)
	if p.stride = (p.keys + 15) &^ 15; p.stride > 64 {
		p.stride |= 16 // rows a large power of two apart would share a set of the cache
	}
	return p
}

func (p *attentionPlan[T]) grain() int {
	return attentionGrain / p.queries / p.keys / (p.depth + p.width + 32)
}

// head returns one matrix of an operand, which may be absent.
func (p *attentionPlan[T]) head(t *raw.Tensor, head int) gemm.Matrix[T] {
	if t == nil {
		return gemm.Matrix[T]{}
	}
	m := matrixOf[T](t)
	for axis := t.Rank() - 3; axis >= 0; axis-- {
		m.Data = m.Data[head%t.Shape()[axis]*t.Strides()[axis]:]
		head /= t.Shape()[axis]
	}
	return m
}

func rowsFrom[T vec.Float](m gemm.Matrix[T], row int) gemm.Matrix[T] {
	m.Data = m.Data[row*m.RowStride:]
	return m
}

// seen returns how many keys are seen by any of the first queries.
func (p *attentionPlan[T]) seen(queries int) int {
	if p.Causal {
		return min(queries+p.Offset, p.keys)
	}
	return p.keys
}

// attentionTask works on one head after another.
type attentionTask[T vec.Float] struct {
	*attentionPlan[T]
	threaded bool // there are too few heads to occupy the threads, so the products do

	index         int
	q, k, v, mask gemm.Matrix[T]
	packedKeys    []T
	weights, kept []T // a tile, and a row of dropout's factors
}

func (p *attentionPlan[T]) newTask() attentionTask[T] {
	t := attentionTask[T]{attentionPlan: p}
	t.packedKeys, t.weights = pool.Slice[T](gemm.PackedLen[T](p.depth, p.keys)), pool.Slice[T]((p.height+1)*p.stride)
	t.kept = t.weights[p.height*p.stride:]
	return t
}

func (t *attentionTask[T]) release() {
	pool.Release(t.packedKeys)
	pool.Release(t.weights)
}

// begin turns to a head, for its queries before end.
func (t *attentionTask[T]) begin(head, end int) {
	t.index, t.q, t.k, t.v, t.mask = head, t.head(t.In[0], head), t.head(t.In[1], head), t.head(t.In[2], head), t.head(t.In[3], head)
	if t.queries > fewQueries {
		gemm.Pack(t.packedKeys, t.k.Transposed(), t.depth, t.seen(end))
	}
}

func (t *attentionTask[T]) tile(data []T) gemm.Matrix[T] {
	return gemm.Matrix[T]{Data: data, RowStride: t.stride, ColStride: 1}
}

// multiply computes a product into the rows of c.
func (t *attentionTask[T]) multiply(c gemm.Matrix[T], p gemm.Product[T]) {
	if p.C, p.CStride = c.Data, c.RowStride; t.threaded {
		p.Run()
	} else {
		p.RunSerial()
	}
}

// row returns the part of a tile's row that its query sees.
func (t *attentionTask[T]) row(tile []T, first, i int) []T {
	return tile[i*t.stride:][:t.seen(first+i+1)]
}

// weigh fills the tile for rows queries from first on with the exponentials of their scores, and
// inverses with what turns each row into a softmax.
func (t *attentionTask[T]) weigh(first int, inverses []float64) {
	rows := len(inverses)
	seen := t.seen(first + rows)
	scores := gemm.Product[T]{M: rows, N: seen, K: t.depth, A: rowsFrom(t.q, first), B: t.k.Transposed()}
	if t.queries > fewQueries {
		scores.B, scores.Packed = gemm.Matrix[T]{Data: t.packedKeys}, true
	}
	t.multiply(t.tile(t.weights), scores)
	peaks := inverses
	for i := range rows {
		if scores := t.row(t.weights, first, i); t.mask.Data == nil {
			peaks[i] = vec.ScaleScores(scores, t.Scale)
		} else {
			peaks[i] = vec.MaskScores(scores, rowsFrom(t.mask, first+i).Data, t.Scale)
		}
	}
	for i, peak := range peaks {
		if math.IsInf(peak, -1) {
			peak = 0
		}
		scores := t.row(t.weights, first, i)
		if inverses[i] = vec.ExpScores(scores, peak); inverses[i] != 0 {
			inverses[i] = 1 / inverses[i]
		}
		clear(scores[len(scores):seen])
	}
}

// dropout returns the factors for the keys that a query sees.
func (t *attentionTask[T]) dropout(query int) []T {
	kept, draw := t.kept[:t.seen(query+1)], (uint64(t.index)*uint64(t.queries)+uint64(query))*uint64(t.keys)
	factors := [2]T{0, T(1 / (1 - t.Rate))}
	for j := range kept {
		survives := 0
		if t.Key.Uniform(draw+uint64(j), 53) >= t.Rate {
			survives = 1
		}
		kept[j] = factors[survives]
	}
	return kept
}

func attentionForward[T vec.Float](k kernel.Attention, a kernel.Args) {
	p := planAttention[T](k, a)
	spans := (p.queries + attentionSpan - 1) / attentionSpan
	parallel.For(p.heads*spans, p.grain(), func(lo, hi int) {
		t := p.newTask()
		defer t.release()
		var inverses [attentionHeight]float64
		for task := lo; task < hi; task++ {
			head, first := task/spans, task%spans*attentionSpan
			end, out := min(first+attentionSpan, p.queries), p.head(p.Out[0], head)
			for t.begin(head, end); first < end; first += p.height {
				t.attend(rowsFrom(out, first), first, inverses[:min(p.height, end-first)])
			}
		}
	})
}

func (t *attentionTask[T]) attend(out gemm.Matrix[T], first int, inverses []float64) {
	t.weigh(first, inverses)
	for i := 0; t.Rate > 0 && i < len(inverses); i++ {
		weights := t.row(t.weights, first, i)
		vec.Mul(weights, weights, t.dropout(first+i))
	}
	t.multiply(out, gemm.Product[T]{M: len(inverses), N: t.width, K: t.seen(first + len(inverses)), A: t.tile(t.weights), B: t.v})
	for i, inverse := range inverses {
		row := rowsFrom(out, i).Data[:t.width]
		vec.Scale(row, row, inverse)
	}
}

func attentionGrad[T vec.Float](k kernel.AttentionGrad, a kernel.Args) {
	p := planAttention[T](kernel.Attention(k), a)
	parallel.For(p.heads, p.grain(), func(lo, hi int) {
		t := attentionGradTask[T]{attentionTask: p.newTask()}
		t.threaded = p.heads < parallel.Threads()
		t.packedValues, t.slopes = pool.Slice[T](gemm.PackedLen[T](p.width, p.keys)), pool.Slice[T](p.height*p.stride)
		t.transposed = attentionGathers.Get().(*gemm.Gather)
		t.transposed.Rows.Set([3]gemm.Axis{{Count: 1}, {Count: 1}, {Count: p.keys, Stride: 1}})
		t.transposed.Cols.Set([3]gemm.Axis{{Count: 1}, {Count: 1}, {Count: p.height, Stride: p.stride}})
		for head := lo; head < hi; head++ {
			t.differentiate(head)
		}
		attentionGathers.Put(t.transposed)
		t.release()
		pool.Release(t.packedValues)
		pool.Release(t.slopes)
	})
}

type attentionGradTask[T vec.Float] struct {
	attentionTask[T]
	packedValues []T
	slopes       []T // a tile of the gradient in the weights, and then in the products of queries and keys
	// transposed reads a tile by columns where it lies. Given strides, gemm would copy it first.
	transposed *gemm.Gather
}

var attentionGathers = sync.Pool{New: func() any { return new(gemm.Gather) }}

func (t *attentionGradTask[T]) differentiate(head int) {
	t.begin(head, t.queries)
	gemm.Pack(t.packedValues, t.v.Transposed(), t.width, t.seen(t.queries))
	grad, ofQ, ofK, ofV := t.head(t.In[4], head), t.head(t.Out[0], head), t.head(t.Out[1], head), t.head(t.Out[2], head)
	for unseen := t.seen(t.queries); unseen < t.keys; unseen++ {
		clear(rowsFrom(ofK, unseen).Data[:t.depth])
		clear(rowsFrom(ofV, unseen).Data[:t.width])
	}
	var room [attentionHeight]float64
	weights, slopes := t.tile(t.weights), t.tile(t.slopes)
	// The last tile sees the most keys, so it goes first and the others add to its results.
	for first := (t.queries - 1) / t.height * t.height; first >= 0; first -= t.height {
		rows := min(t.height, t.queries-first)
		seen, adds, g := t.seen(first+rows), first+rows < t.queries, rowsFrom(grad, first)
		t.weigh(first, room[:rows])
		t.multiply(slopes, gemm.Product[T]{M: rows, N: seen, K: t.width, A: g, B: gemm.Matrix[T]{Data: t.packedValues}, Packed: true})
		t.throughSoftmax(first, room[:rows])
		t.multiply(rowsFrom(ofQ, first), gemm.Product[T]{M: rows, N: t.depth, K: seen, A: slopes, B: t.k})
		t.multiply(ofK, gemm.Product[T]{M: seen, N: t.depth, K: rows, A: slopes, Gather: t.transposed, B: rowsFrom(t.q, first), Accumulate: adds})
		t.multiply(ofV, gemm.Product[T]{M: seen, N: t.width, K: rows, A: weights, Gather: t.transposed, B: g, Accumulate: adds})
	}
}

// throughSoftmax finishes the tile of weights, and takes that of slopes back to the products.
func (t *attentionGradTask[T]) throughSoftmax(first int, inverses []float64) {
	seen := t.seen(first + len(inverses))
	for i, inverse := range inverses {
		weights, slopes := t.row(t.weights, first, i), t.row(t.slopes, first, i)
		var kept []T
		if t.Rate > 0 {
			kept = t.dropout(first + i)
			vec.Mul(slopes, slopes, kept)
		}
		vec.ScoreSlope(weights, slopes, inverse, inverse*vec.Dot(weights, slopes), t.Scale)
		if kept != nil {
			vec.Mul(weights, weights, kept)
		}
		clear(slopes[len(slopes):seen])
	}
}
