package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/resample"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Volumes [batch, channels, depth, height, width] have no kernels of their own: their slices are images.
// A convolution treats the slices under its kernel as so many more channels of one image.

// Depth is how a kernel moves through the slices of a volume.
type Depth struct{ Stride, Padding, Dilation int }

func (d Depth) check(op string, x, weight value, groups, channels int) {
	in := []value{x, weight}
	if err := checkMoves([2]int{d.Stride, 1}, [2]int{d.Padding, 0}, [2]int{d.Dilation, 1}); err != nil {
		panic(engine.Refuse(op, in, "%w", err))
	}
	switch {
	case weight.Shape()[0]%groups != 0:
		panic(engine.Refuse(op, in, "%d groups do not divide the weight's first dim", groups))
	case x.Shape()[1] != channels:
		panic(engine.Refuse(op, in, "the input has %d channels, and the weight takes %d", x.Shape()[1], channels))
	case slices.Contains(weight.Shape()[2:], 0):
		panic(engine.Refuse(op, in, "the kernel is empty"))
	}
}

// windows returns the table that lists the slices under each place of a kernel, with zeros for the padding.
func (d Depth) windows(size, places, taps int) resample.Table {
	return resample.New(size, places*taps, func(i int, add func(int, float64)) {
		if slice := i/taps*d.Stride - d.Padding + i%taps*d.Dilation; slice >= 0 && slice < size {
			add(slice, 1)
		}
	})
}

// ConvVolume is Conv for volumes, with weights [out, in/groups, depth, height, width]. Both have rank 5.
func ConvVolume(op string, x, weight, bias value, d Depth, g kernel.Geometry) value {
	s, w := x.Shape(), weight.Shape()
	d.check(op, x, weight, g.Groups, w[1]*g.Groups)
	room := s[2] + 2*d.Padding - (w[2]-1)*d.Dilation - 1
	for axis := range 2 {
		if room < 0 || s[3+axis]+2*g.Padding[axis] <= (w[3+axis]-1)*g.Dilation[axis] {
			panic(engine.Refuse(op, []value{x, weight}, "the kernel is larger than the padded input"))
		}
	}
	places, taps := room/d.Stride+1, w[2]
	x = Resample(op, RowMajor(Permute(Cast(x, FloatType(x.DType())), 0, 2, 3, 4, 1)), Resampling{Axis: 1, Table: d.windows(s[2], places, taps)})
	x = MoveAxis(Reshape(x, s[0]*places, taps, s[3], s[4], g.Groups, w[1]), 1, 4)
	images := MoveAxis(Reshape(x, s[0]*places, s[3], s[4], taps*s[1]), 3, 1)
	filters := Reshape(Transpose(weight, 1, 2), w[0], taps*w[1], w[3], w[4])
	return asVolumes(Conv(op, images, filters, bias, g), s[0], places)
}

// ConvTransposeVolume is the transpose of ConvVolume, with weights [in, out/groups, depth, height, width].
// The extra slices, rows and columns are as in ConvTranspose.
func ConvTransposeVolume(op string, x, weight, bias value, d Depth, g kernel.Geometry, extra [3]int) value {
	s, w := x.Shape(), weight.Shape()
	d.check(op, x, weight, g.Groups, w[0])
	taps, channels := w[2], w[1]*g.Groups
	depth := (s[2]-1)*d.Stride - 2*d.Padding + (taps-1)*d.Dilation + extra[0] + 1
	switch {
	case depth < 1 || s[2] == 0:
		panic(engine.Refuse(op, []value{x, weight}, "the output would be empty"))
	case bias != nil && !slices.Equal(bias.Shape(), []int{channels}):
		panic(engine.Refuse(op, []value{x, weight, bias}, "the bias must have one value for each of the %d output channels", channels))
	}
	filters := Reshape(Transpose(weight, 1, 2), w[0], taps*w[1], w[3], w[4])
	y := MoveAxis(ConvTranspose(op, asImages(x), filters, nil, g, [2]int(extra[1:])), 1, 3)
	height, width := y.Shape()[1], y.Shape()[2]
	y = MoveAxis(Reshape(y, s[0]*s[2], height, width, g.Groups, taps, w[1]), 4, 1)
	windows := d.windows(depth, s[2], taps)
	y = Resample(op, Reshape(y, s[0], s[2]*taps, height, width, channels), Resampling{Axis: 1, Table: windows.Transposed()})
	if bias != nil {
		y = Add(y, bias)
	}
	return MoveAxis(y, 4, 1)
}

// asImages returns the slices of all the volumes as one batch, with their channels last if that takes a copy.
func asImages(x value) value {
	s := x.Shape()
	return MoveAxis(Reshape(MoveAxis(x, 1, 4), s[0]*s[2], s[3], s[4], s[1]), 3, 1)
}

// asVolumes undoes asImages.
func asVolumes(images value, batch, depth int) value {
	s := images.Shape()
	return MoveAxis(Reshape(MoveAxis(images, 1, 3), batch, depth, s[2], s[3], s[1]), 4, 1)
}

// PoolVolume pools each slice, and then pools along the depth, which is the width of the images that
// deep gets. Of equal maxima, that order keeps the first.
func PoolVolume(x value, flat, deep func(images value) value) value {
	batch, channels, depth := x.Shape()[0], x.Shape()[1], x.Shape()[2]
	y := flat(asImages(x))
	height, width := y.Shape()[2], y.Shape()[3]
	y = Reshape(MoveAxis(y, 1, 3), batch, 1, depth, height*width*channels)
	y = MoveAxis(deep(MoveAxis(y, 3, 1)), 1, 3)
	return MoveAxis(Reshape(y, batch, y.Shape()[2], height, width, channels), 4, 1)
}
