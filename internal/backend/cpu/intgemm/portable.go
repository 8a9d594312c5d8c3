package intgemm

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/core/quant"
)

// The portable kernels take the arguments of the assembly, so that one driver serves all.
var portable = kernels{
	tiles: [kinds]func(*tilesArgs){
		func(a *tilesArgs) { tilesPortable(a, eightBits) },
		func(a *tilesArgs) { tilesPortable(a, fourBits) },
		func(a *tilesArgs) { tilesPortable(a, exact) },
	},
	round:   roundPortable,
	decode:  [exact]func(*decodeArgs){decodePortable, decodePortable},
	streams: 1, tallest: 1, tallLanes: quant.Panel,
}

func scaleAt(scales []byte, i int) float32 {
	return math.Float32frombits(uint32(binary.LittleEndian.Uint16(scales[2*i:])) << 16)
}

func tilesPortable(a *tilesArgs, k kind) {
	groupBytes := quant.Line * 8
	if k == fourBits {
		groupBytes /= 2
	}
	for panel := range a.panels {
		data := unsafe.Slice(a.scales, panel*a.panelStride+a.toCodes+a.groups*groupBytes)[panel*a.panelStride:]
		var totals [quant.Panel]float32
		var whole [quant.Panel]int32
		for group := range a.groups {
			record := unsafe.Slice(a.x, group*a.xStride+recordData+quant.Group)[group*a.xStride:]
			sums := groupSums(data[a.toCodes+group*groupBytes:][:groupBytes], record[recordData:])
			scale, offset := math.Float32frombits(binary.NativeEndian.Uint32(record)), int32(binary.NativeEndian.Uint32(record[recordOffset:]))
			for lane, sum := range &sums {
				whole[lane] += sum + offset
				totals[lane] += float32(sum+offset) * (scale * scaleAt(data, group*quant.Panel+lane))
			}
		}
		out := unsafe.Add(a.out, 4*quant.Panel*panel)
		if k == exact {
			*(*[quant.Panel]int32)(out) = whole
			continue
		}
		if a.bias != nil {
			for lane, bias := range unsafe.Slice(a.bias, (panel+1)*quant.Panel)[panel*quant.Panel:] {
				totals[lane] += bias
			}
		}
		*(*[quant.Panel]float32)(out) = totals
	}
}

// groupSums returns each row's sum of code·integer. One 64-bit multiplication serves two rows.
func groupSums(lines, integers []byte) (sums [quant.Panel]int32) {
	const bytes, halves = 0xff<<32 | 0xff, 0xf<<32 | 0xf
	var pairs [quant.Panel / 2]int64
	add := func(line *[quant.Line]byte, x []byte, shift uint, mask int64) {
		x0, x1, x2, x3 := int64(int8(x[0])), int64(int8(x[1])), int64(int8(x[2])), int64(int8(x[3]))
		for i := range pairs {
			codes := int64(binary.LittleEndian.Uint64(line[8*i:]) >> (shift & 7))
			pairs[i] += codes&mask*x0 + codes>>8&mask*x1 + codes>>16&mask*x2 + codes>>24&mask*x3
		}
	}
	for i := range len(lines) / quant.Line {
		if line := (*[quant.Line]byte)(lines[i*quant.Line:]); len(lines) == 8*quant.Line {
			add(line, integers[4*i:], 0, bytes)
		} else {
			add(line, integers[8*i:], 0, halves)
			add(line, integers[8*i+4:], 4, halves)
		}
	}
	for i, pair := range &pairs {
		sums[2*i], sums[2*i+1] = int32(pair), int32((pair-int64(int32(pair)))>>32)
	}
	return sums
}

func roundPortable(a *roundArgs) {
	x := unsafe.Slice(a.x, a.groups*quant.Group)
	for group := range a.groups {
		record := unsafe.Slice(a.out, group*a.outStride+recordData+quant.Group)[group*a.outStride:]
		integers, sum := (*[quant.Group]int8)(unsafe.Pointer(&record[recordData])), 0
		scale := quant.RoundActivations(integers, x[group*quant.Group:][:quant.Group])
		for _, v := range integers {
			sum += int(v)
		}
		binary.NativeEndian.PutUint32(record, math.Float32bits(scale))
		binary.NativeEndian.PutUint32(record[recordOffset:], uint32(sum*a.minusZero))
	}
}

func decodePortable(a *decodeArgs) {
	columns, perLine, stride := a.groups*quant.Group, 32/a.bits, a.outStride/4
	scales, lines := unsafe.Slice(a.scales, 2*quant.Panel*a.groups), unsafe.Slice(a.codes, columns/perLine*quant.Line)
	out := unsafe.Slice(a.out, (columns-1)*stride+quant.Panel)
	for k := range columns {
		codes, shift := lines[k/perLine*quant.Line+k%4:], k%perLine/4*4
		for lane := range quant.Panel {
			integer := int(codes[4*lane])>>shift&(1<<a.bits-1) - 1<<(a.bits-1)
			out[k*stride+lane] = float32(integer) * scaleAt(scales, k/quant.Group*quant.Panel+lane)
		}
	}
}
