package quant

import (
	"math"
	"sync"
)

// Encode stores a whole row of weights, and reports whether they were all finite.
func (r Row) Encode(weights []float32) (finite bool) {
	for group := 0; len(weights) > 0; group++ {
		values := weights[:min(Group, len(weights))]
		weights = weights[len(values):]
		extreme := farthest(values)
		if extreme*0 != 0 {
			return false
		}
		var codes [Group]byte
		scale := chooseScale(values, extreme, r.bits)
		round(&codes, values, scale, r.bits)
		r.setScale(group, scale)
		r.setCodes(&codes, group, len(values))
	}
	return true
}

// farthest returns the value of the greatest magnitude, or a NaN if there is one.
func farthest(values []float32) float32 {
	var best uint32 // with the sign as its last bit
	for _, v := range values {
		bits := math.Float32bits(v)
		best = max(best, bits<<1|bits>>31)
	}
	return math.Float32frombits(best>>1 | best<<31)
}

// fourBitEnds are the integers that the extreme weight is tried at. With so few steps it often pays to
// clip that weight a little, or to leave it some room.
var fourBitEnds = [...]float32{-8, -8.5, -7.5, -7}

// lossSteps is how finely losses divides the range from 0 to the extreme weight.
const lossSteps = 1 << 9

// losses gives, for a weight's share of the extreme, its squared error under each of the four ends.
// They lie side by side in 16 bits each, which a group's sum cannot overflow.
var losses = sync.OnceValue(func() *[4 * lossSteps]uint64 {
	table := new([4 * lossSteps]uint64)
	for i := range 2*lossSteps + 1 {
		for lane, end := range fourBitEnds {
			exact := float64(i-lossSteps) * float64(end) / lossSteps
			miss := (exact - min(max(math.Round(exact), -8), 7)) / float64(end)
			table[i] |= uint64(miss*miss*65000) << (16 * lane)
		}
	}
	return table
})

// chooseScale gives the extreme weight a negative integer, since those reach one step further.
func chooseScale(values []float32, extreme float32, bits int) float32 {
	if bits == 8 || toBFloat16(extreme/lossSteps) == 0 {
		return toBFloat16(extreme / (0.5 - float32(int(1)<<(bits-1))))
	}
	var sums uint64
	table, inverse, best := losses(), lossSteps/extreme, 0
	for _, v := range values {
		sums += table[uint32(int32(float32(v*inverse)+(lossSteps+0.5)))%uint32(len(table))]
	}
	for lane := range fourBitEnds {
		if uint16(sums>>(16*lane)) < uint16(sums>>(16*best)) {
			best = lane
		}
	}
	return toBFloat16(extreme / fourBitEnds[best])
}

// toBFloat16 rounds a scale to what is stored. One so small that its inverse overflows becomes 0.
func toBFloat16(scale float32) float32 {
	if max(scale, -scale) < 0x1p-126 {
		return 0
	}
	return math.Float32frombits((math.Float32bits(scale) + 0x8000) &^ 0xffff)
}

// round finds the nearest codes.
func round(codes *[Group]byte, values []float32, scale float32, bits int) {
	var inverse float32
	if scale != 0 {
		inverse = 1 / scale
	}
	offset, top := float32(int(1)<<(bits-1))+0.5, int32(1)<<bits-1
	for k, v := range values[:min(len(values), Group)] {
		codes[k] = byte(min(max(int32(float32(v*inverse)+offset), 0), top)) // the conversion forbids fusing, so that all machines agree
	}
}

// LeastActivation is the smallest magnitude that RoundActivations scales a group by. It keeps the inverse finite.
const LeastActivation = 0x1p-100

// RoundActivations turns a group of a product's input into integers from -127 to 127, and returns
// their scale. That is NaN if any value is not finite.
func RoundActivations(integers *[Group]int8, values []float32) (scale float32) {
	extreme := farthest(values)
	extreme = max(extreme, -extreme, LeastActivation)
	*integers = [Group]int8{}
	if extreme*0 != 0 {
		return extreme * 0
	}
	inverse := 127 / extreme
	for k, v := range values {
		integers[k] = int8(math.RoundToEven(float64(float32(v * inverse))))
	}
	return extreme / 127
}
