package gemm

// contiguous returns n elements that lie stride apart in data, side by side.
func contiguous[T Float](buffer *Buffer[T], data []T, stride, n int) []T {
	if stride == 1 {
		return data[:n]
	}
	copied := buffer.Take(n)
	for i := range copied {
		copied[i] = data[i*stride]
	}
	return copied
}

// adjacentA returns n columns of A from k on, with the elements of each row side by side.
func (p *plan[T]) adjacentA(w *workspace[T], k, n int) Matrix[T] {
	a := p.a.from(0, k)
	if a.ColStride == 1 {
		return a
	}
	rows := w.a.Take(p.m * n)
	for i := range p.m {
		copy(rows[i*n:], contiguous(&w.b, a.from(i, 0).Data, a.ColStride, n))
	}
	return Matrix[T]{rows, n, 1}
}

// runRowDots takes B's columns a few at a time, so that all of A's rows find them in the cache.
func (p *plan[T]) runRowDots(w *workspace[T]) {
	depth := evenStep(p.k, p.depth, 32)
	width := min(max(2*smallBytes/sizeOf[T]()/depth&^3, 16), len(w.sums))
	for k := 0; k < p.k; k += depth {
		n := min(depth, p.k-k)
		a := p.adjacentA(w, k, n)
		for j := 0; j < p.n; j += width {
			e, sums, b := p.epilogueAt(k, n, j), w.sums[:min(width, p.n-j)], p.b.from(k, j)
			if h, ok := p.coded.(*Halves); ok { // only without assembly
				*any(&b).(*Matrix[float32]) = h.Decode(w.piece.Take(width*(n+1)), p.k0+k, n, p.j0+j, len(sums))
			}
			for i := range p.m {
				dots(sums, b.Data, b.ColStride, a.from(i, 0).Data[:n])
				e.storeRow(p.c[i*p.cStride+j:][:len(sums)], sums)
			}
		}
	}
}

func (p *plan[T]) runColDots(w *workspace[T]) {
	depth := evenStep(p.k, p.depth, 32)
	for k := 0; k < p.k; k += depth {
		n := min(depth, p.k-k)
		e, x := p.epilogueAt(k, n, 0), contiguous(&w.b, p.b.from(k, 0).Data, p.b.RowStride, n)
		for i := 0; i < p.m; i += len(w.sums) {
			sums := w.sums[:min(len(w.sums), p.m-i)]
			dots(sums, p.a.from(i, k).Data, p.a.RowStride, x)
			for v, sum := range sums {
				e.store(&p.c[(i+v)*p.cStride], sum, 0)
			}
		}
	}
}
