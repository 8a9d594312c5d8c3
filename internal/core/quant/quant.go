// Package quant defines how a matrix of weights is stored in 8 or 4 bits.
//
// Each row is cut into groups of 32 weights. A group has one bfloat16 scale, and each of its weights
// is that scale times a small integer. The integer is stored as a code: itself plus Format.Zero.
//
// In memory, 16 rows make a panel, whose codes are interleaved so that one vector holds four
// neighbouring bytes of each row. That is the shape of the processors' integer dot products, and a
// product never has to add up the lanes of a vector. A file has the plainer form of saved.go.
package quant

import (
	"encoding/binary"
	"math"
)

const (
	// Group is the number of weights that share a scale.
	Group = 32
	// Panel is the number of rows that are interleaved.
	Panel = 16
	// Line is the bytes that hold four bytes of each row of a panel.
	Line = 4 * Panel
)

// Format describes a packed matrix. Each panel holds the scales of its groups, then whole lines of codes.
// In 4 bits, a row's four bytes hold four codes in their low halves and the next four in their high ones.
type Format struct{ Bits, Rows, Columns int }

// Of returns the format of a packed matrix, whose size tells its bits.
func Of(rows, columns, size int) Format {
	if f := (Format{4, rows, columns}); f.Size() == size {
		return f
	}
	return Format{8, rows, columns}
}

// Zero is the code of the integer 0.
func (f Format) Zero() int { return 1 << (f.Bits - 1) }

// Groups returns the number of groups in a row. The last may be short.
func (f Format) Groups() int { return (f.Columns + Group - 1) / Group }

// Panels returns the number of panels. The last may be short.
func (f Format) Panels() int { return (f.Rows + Panel - 1) / Panel }

// GroupBytes returns the size of a panel's codes for one whole group.
func (f Format) GroupBytes() int { return Panel * Group * f.Bits / 8 }

// ScaleBytes returns the size of a panel's scales, which is where its codes start.
func (f Format) ScaleBytes() int { return (f.Groups() + 1) / 2 * Line }

// PanelBytes returns the distance between panels.
func (f Format) PanelBytes() int { return f.ScaleBytes() + (f.Columns*f.Bits+31)/32*Line }

// Size returns the bytes in the packed matrix. Kernels read a short group as a whole one, and
// multiply what lies beyond it by zero, so the last panel is followed by room for that.
func (f Format) Size() int { return f.Panels()*f.PanelBytes() + f.GroupBytes() }

// A Row is one row of a packed matrix.
type Row struct {
	scales, codes []byte
	bits          int
}

// Row returns row i of a packed matrix.
func (f Format) Row(packed []byte, i int) Row {
	panel := packed[i/Panel*f.PanelBytes():]
	return Row{panel[2*(i%Panel):], panel[f.ScaleBytes()+4*(i%Panel):], f.Bits}
}

// Scale returns the scale of a group.
func (r Row) Scale(group int) float32 {
	return math.Float32frombits(uint32(binary.LittleEndian.Uint16(r.scales[2*Panel*group:])) << 16)
}

func (r Row) setScale(group int, scale float32) {
	binary.LittleEndian.PutUint16(r.scales[2*Panel*group:], uint16(math.Float32bits(scale)>>16))
}

// Codes reads those of a group. Where it is short, the rest have any value.
func (r Row) Codes(codes *[Group]byte, group int) {
	const lowHalves = 0x0f0f0f0f
	lines := r.codes[group*r.bits*Line:]
	for line := range r.bits {
		four := binary.LittleEndian.Uint32(lines[line*Line:])
		if r.bits == 8 {
			binary.LittleEndian.PutUint32(codes[4*line:], four)
		} else {
			binary.LittleEndian.PutUint64(codes[8*line:], uint64(four&lowHalves)|uint64(four>>4&lowHalves)<<32)
		}
	}
}

// setCodes writes the lines that hold the first n codes of a group.
func (r Row) setCodes(codes *[Group]byte, group, n int) {
	lines := r.codes[group*r.bits*Line:]
	for line := range (n*r.bits + 31) / 32 {
		four := binary.LittleEndian.Uint32(codes[4*line:])
		if r.bits == 4 {
			four = binary.LittleEndian.Uint32(codes[8*line:]) | binary.LittleEndian.Uint32(codes[8*line+4:])<<4
		}
		binary.LittleEndian.PutUint32(lines[line*Line:], four)
	}
}

// Decode sets weights, which is as long as the row, to its values.
func (r Row) Decode(weights []float32) {
	var codes [Group]byte
	zero := 1 << (r.bits - 1)
	for group := 0; len(weights) > 0; group++ {
		n, scale := min(Group, len(weights)), r.Scale(group)
		r.Codes(&codes, group)
		for k, code := range codes[:n] {
			weights[k] = scale * float32(int(code)-zero)
		}
		weights = weights[n:]
	}
}
