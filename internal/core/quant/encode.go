package quant

import "math"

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

// chooseScale gives the extreme weight a negative integer, since those reach one step further.
func chooseScale(values []float32, extreme float32, bits int) (best float32) {
	if bits == 8 {
		return toBFloat16(extreme / -127.5)
	}
	var codes [Group]byte
	least := float32(math.Inf(1))
	for _, end := range fourBitEnds {
		scale := toBFloat16(extreme / end)
		relative := scale / extreme // so that no square overflows
		if loss := round(&codes, values, scale, bits) * relative * relative; loss < least {
			best, least = scale, loss
		}
	}
	return best
}

// toBFloat16 rounds a scale to what is stored. One so small that its inverse overflows becomes 0.
func toBFloat16(scale float32) float32 {
	if max(scale, -scale) < 0x1p-126 {
		return 0
	}
	return math.Float32frombits((math.Float32bits(scale) + 0x8000) &^ 0xffff)
}

// round finds the nearest codes, and returns the sum of their squared errors, in steps.
func round(codes *[Group]byte, values []float32, scale float32, bits int) (loss float32) {
	var inverse float32
	if scale != 0 {
		inverse = 1 / scale
	}
	zero, top := float32(int(1)<<(bits-1)), int32(1)<<bits-1
	for k, v := range values[:min(len(values), Group)] {
		exact := float32(v*inverse) + zero // the conversions forbid fusing, so that all machines agree
		code := min(max(int32(exact+0.5), 0), top)
		miss := exact - float32(code)
		codes[k], loss = byte(code), loss+float32(miss*miss)
	}
	return loss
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
