package gemm

// small reports whether the product is one block that stays in L1, for which planning would cost
// as much as computing.
func (p *Product[T]) small() bool {
	size := sizeOf[T]()
	return p.M <= maxHeight && p.N <= maxDepth && 0 < p.K && p.K <= maxDepth && p.Gather == nil && !p.Packed &&
		p.M*p.N*p.K*(size/4) < parallelCost && p.K*p.N*size <= smallBytes &&
		max(p.A.RowStride, p.A.ColStride, p.B.RowStride) < len(progressions) &&
		(p.M > dotRows || p.B.ColStride == 1)
}

func (p *Product[T]) runSmall() {
	if p.N <= dotRows && p.A.ColStride == 1 && p.B.RowStride == 1 {
		p.runSmallDots()
		return
	}
	var b block[T]
	b.bias, b.accumulate, b.relu = p.Bias, p.Accumulate, p.ReLU
	b.n, b.c, b.cStride = p.N, p.C, p.CStride
	b.a.data, b.a.rows, b.a.cols = p.A.Data, sharedProgression(p.M, p.A.RowStride), sharedProgression(p.K, p.A.ColStride)
	if shape := shapeFor[T](); p.B.ColStride == 1 && p.N&(shape.lanes-1) == 0 {
		b.b.data, b.b.stride, b.b.step = p.B.Data, p.B.RowStride, shape.panel
		b.multiply()
		return
	}
	w := getWorkspace[T]()
	b.b = packedPanels(w.b.Take(PackedLen[T](p.K, p.N)), p.K)
	pack(&b.b, &p.B, p.K, p.N)
	b.multiply()
	w.release()
}

// runSmallDots serves columns too few to fill a vector.
func (p *Product[T]) runSmallDots() {
	var room [maxHeight]T
	e, sums := epilogue[T]{p.Bias, p.Accumulate, p.ReLU}, room[:p.M]
	for j := range p.N {
		dots(sums, p.A.Data, p.A.RowStride, p.B.Data[j*p.B.ColStride:][:p.K])
		for i, sum := range sums {
			e.store(&p.C[i*p.CStride+j], sum, j)
		}
	}
}
