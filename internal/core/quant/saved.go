package quant

import (
	"encoding/binary"
	"math"
)

// A saved matrix is bytes without any padding, in little-endian order: "AQ1", the bits as one byte, and
// the numbers of rows and columns in four bytes each. Then comes each group of each row, as a bfloat16
// scale and the codes. Of two 4-bit codes, the first is the low half of their byte.

const magic = "AQ1"

// HeaderBytes is the start of a saved matrix that tells its format.
const HeaderBytes = 12

func (f Format) savedRowBytes() int { return 2*f.Groups() + (f.Columns*f.Bits+7)/8 }

// SavedSize returns the bytes in the saved matrix.
func (f Format) SavedSize() int { return HeaderBytes + f.Rows*f.savedRowBytes() }

// Fits reports whether the format is one that can be packed and saved.
func (f Format) Fits() bool {
	return (f.Bits == 8 || f.Bits == 4) && f.Rows > 0 && f.Columns > 0 && max(f.Rows, f.Columns) < 1<<27 &&
		4*float64(f.Rows+Panel)*float64(f.Columns+Group) < math.MaxInt
}

// Saved returns the format of a saved matrix, given its header and its size, or false if it is none.
func Saved(header []byte, size int) (Format, bool) {
	if len(header) < HeaderBytes || string(header[:len(magic)]) != magic {
		return Format{}, false
	}
	f := Format{int(header[3]), int(binary.LittleEndian.Uint32(header[4:])), int(binary.LittleEndian.Uint32(header[8:]))}
	return f, f.Fits() && f.SavedSize() == size
}

// Save writes a packed matrix into saved, which has SavedSize bytes.
func (f Format) Save(saved, packed []byte) {
	saved[copy(saved, magic)] = byte(f.Bits)
	binary.LittleEndian.PutUint32(saved[4:], uint32(f.Rows))
	binary.LittleEndian.PutUint32(saved[8:], uint32(f.Columns))
	var codes [Group]byte
	f.eachGroup(saved, packed, func(r Row, group, n int, record []byte) {
		copy(record[:2], r.scales[2*Panel*group:])
		if r.Codes(&codes, group); f.Bits == 8 {
			copy(record[2:], codes[:n])
			return
		}
		clear(codes[n:])
		for i := range record[2:] {
			record[2+i] = codes[2*i] | codes[2*i+1]<<4
		}
	})
}

// Load undoes Save. The packed matrix starts as zeros.
func (f Format) Load(packed, saved []byte) {
	var codes [Group]byte
	f.eachGroup(saved, packed, func(r Row, group, n int, record []byte) {
		copy(r.scales[2*Panel*group:], record[:2])
		if f.Bits == 8 {
			copy(codes[:], record[2:])
		} else {
			for i, pair := range record[2:] {
				codes[2*i], codes[2*i+1] = pair&15, pair>>4
			}
		}
		clear(codes[n:])
		r.setCodes(&codes, group, n)
	})
}

// eachGroup visits each group with its number of weights and its bytes in the saved matrix.
func (f Format) eachGroup(saved, packed []byte, visit func(r Row, group, n int, record []byte)) {
	saved = saved[HeaderBytes:]
	for i := range f.Rows {
		r := f.Row(packed, i)
		for group := range f.Groups() {
			n := min(Group, f.Columns-group*Group)
			size := 2 + (n*f.Bits+7)/8
			visit(r, group, n, saved[:size])
			saved = saved[size:]
		}
	}
}
