package stencil

// An operation is what a kernel makes of a pixel's taps.
type operation uint8

const (
	weigh   operation = iota // Σ x·weight + bias, then ReLU
	average                  // (Σ x) / divisor
	maximum                  // the first greatest x or the first NaN, and where it lies
	route                    // Σ x over the taps whose place is this pixel
)

// steps are the distances, in elements, between neighbours in a rectangle. None is negative.
type steps struct{ row, pixel int }

func (s steps) to(row, pixel int) int { return row*s.row + pixel*s.pixel }

// rows is a rectangle of pixels that see the same taps.
type rows[T Float] struct {
	operation               operation
	count, pixels, channels int
	// taps holds two numbers for each: its offset in x, and its offset in weights or, for maximum, in places.
	taps []int

	out, x, weights               []T
	outSteps, xSteps, weightSteps steps
	bias                          []T
	relu                          bool
	divisor                       T

	places     []int32 // laid out as out for maximum, and as x for route
	place      int     // that of the first pixel
	placeSteps steps
}

func (r *rows[T]) computePortable() {
	for row := range r.count {
		for pixel := range r.pixels {
			outAt, xAt := r.outSteps.to(row, pixel), r.xSteps.to(row, pixel)
			out, x, place := r.out[outAt:][:r.channels], r.x[xAt:], r.place+r.placeSteps.to(row, pixel)
			clear(out)
			switch r.operation {
			case weigh:
				r.weigh(out, x, r.weights[r.weightSteps.to(row, pixel):])
			case average:
				r.average(out, x)
			case maximum:
				r.maximum(out, x, outAt, place)
			case route:
				r.route(out, x, r.places[xAt:], int32(place))
			}
		}
	}
}

func (r *rows[T]) weigh(out, x, weights []T) {
	for t := 0; t < len(r.taps); t += 2 {
		values, weight := x[r.taps[t]:][:len(out)], weights[r.taps[t+1]:][:len(out)]
		for c := range out {
			out[c] += values[c] * weight[c]
		}
	}
	for c, bias := range r.bias {
		out[c] += bias
	}
	if r.relu {
		for c, sum := range out {
			out[c] = max(sum, 0)
		}
	}
}

func (r *rows[T]) average(out, x []T) {
	for t := 0; t < len(r.taps); t += 2 {
		for c, value := range x[r.taps[t]:][:len(out)] {
			out[c] += value
		}
	}
	for c := range out {
		out[c] /= r.divisor
	}
}

func (r *rows[T]) maximum(out, x []T, outAt, place int) {
	for c := range out {
		best, winner := x[r.taps[0]+c], r.taps[1]
		for t := 2; t < len(r.taps) && !isNaN(best); t += 2 {
			if value := x[r.taps[t]+c]; value > best || isNaN(value) {
				best, winner = value, r.taps[t+1]
			}
		}
		out[c] = best
		if r.places != nil {
			r.places[outAt+c] = int32(place + winner)
		}
	}
}

func (r *rows[T]) route(out, x []T, places []int32, place int32) {
	for t := 0; t < len(r.taps); t += 2 {
		values := x[r.taps[t]:][:len(out)]
		for c, found := range places[r.taps[t]:][:len(out)] {
			if found == place {
				out[c] += values[c]
			}
		}
	}
}

func isNaN[T Float](x T) bool { return x != x }
