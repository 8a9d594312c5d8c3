package gemm

// multiplyPortable works in tiles of 2×4, whose sums fit in any machine's registers.
// An odd last row is computed twice and stored once.
func (b *block[T]) multiplyPortable() {
	panel, rows := shapeFor[T]().panel, b.a.rows.offsets
	for i := 0; i < len(rows); i += 2 {
		upper, lower := b.a.data[rows[i]:], b.a.data[rows[min(i+1, len(rows)-1)]:]
		for j := 0; j < b.n; j += 4 {
			var sums [2][4]T
			tilePortable(&sums, upper, lower, b.a.cols.offsets, b.b.data[j/panel*b.b.step+j%panel:], b.b.stride)
			for r := range min(2, len(rows)-i) {
				c := b.c[(i+r)*b.cStride+j:][:min(4, b.n-j)]
				for v := range c {
					b.store(&c[v], sums[r][v], j+v)
				}
			}
		}
	}
}

func tilePortable[T Float](sums *[2][4]T, upper, lower []T, cols []int, b []T, stride int) {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	at := 0
	for _, col := range cols {
		row := b[at : at+4 : at+4]
		u, l := upper[col], lower[col]
		u0 += u * row[0]
		l0 += l * row[0]
		u1 += u * row[1]
		l1 += l * row[1]
		u2 += u * row[2]
		l2 += l * row[2]
		u3 += u * row[3]
		l3 += l * row[3]
		at += stride
	}
	sums[0][0], sums[0][1], sums[0][2], sums[0][3] = u0, u1, u2, u3
	sums[1][0], sums[1][1], sums[1][2], sums[1][3] = l0, l1, l2, l3
}

// dotsPortable adds in float64: four float32 sums are too few to keep a long dot product accurate.
func dotsPortable[T Float](out, a []T, stride int, x []T) {
	for i := range out {
		row := a[i*stride:][:len(x)]
		var s0, s1, s2, s3 float64
		k := 0
		for ; k+4 <= len(x); k += 4 {
			r, v := row[k:k+4:k+4], x[k:k+4:k+4]
			s0 += float64(r[0]) * float64(v[0])
			s1 += float64(r[1]) * float64(v[1])
			s2 += float64(r[2]) * float64(v[2])
			s3 += float64(r[3]) * float64(v[3])
		}
		for ; k < len(x); k++ {
			s0 += float64(row[k]) * float64(x[k])
		}
		out[i] = T((s0 + s1) + (s2 + s3))
	}
}

func transposePortable[T Float](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	for i := range rows {
		at := i
		for _, v := range src[i*srcStride:][:cols] {
			dst[at] = v
			at += dstStride
		}
	}
}
