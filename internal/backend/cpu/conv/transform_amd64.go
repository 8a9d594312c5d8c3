//go:build !purego

package conv

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

// A transformKind is one of Winograd's three transforms.
type transformKind uint8

const (
	ofInput  transformKind = iota // 4×4 to 4×4
	ofFilter                      // 3×3 to 4×4
	ofOutput                      // 4×4 to 2×2, with bias and ReLU
)

// squares is a row of small squares, each point of which is a contiguous run of channels.
type squares struct {
	data           []float32
	row, col, step int // the strides within a square, and from one to the next
}

func (s *squares) check(side, count, channels int) {
	_ = s.data[(side-1)*(s.row+s.col)+(count-1)*s.step+channels-1]
}

// transformArgs is what the kernels from tools/gemmgen take. Strides are in bytes.
type transformArgs struct {
	dst, src, bias          *float32
	dstRow, dstCol, dstStep int
	srcRow, srcCol, srcStep int
	tiles, channelBytes     int
	relu                    int
	fault                   [16]float32 // all zero if every output was finite
}

// transform maps count squares of src to dst. The channels are a multiple of channelUnit.
// For outputs, it reports whether all were finite.
func transform(kind transformKind, dst, src squares, count, channels int, bias []float32, relu bool) bool {
	dst.check([...]int{ofInput: 4, ofFilter: 4, ofOutput: 2}[kind], count, channels)
	src.check([...]int{ofInput: 4, ofFilter: 3, ofOutput: 4}[kind], count, channels)
	args := transformArgs{
		dst: &dst.data[0], dstRow: 4 * dst.row, dstCol: 4 * dst.col, dstStep: 4 * dst.step,
		src: &src.data[0], srcRow: 4 * src.row, srcCol: 4 * src.col, srcStep: 4 * src.step,
		tiles: count, channelBytes: 4 * channels,
	}
	if kind == ofOutput {
		_, args.bias = bias[channels-1], &bias[0]
	}
	if relu {
		args.relu = 1
	}
	switch wide := isa.Active == isa.AVX512; {
	case kind == ofInput && wide:
		transformInputAVX512F32(&args)
	case kind == ofInput:
		transformInputAVX2F32(&args)
	case kind == ofFilter && wide:
		transformFilterAVX512F32(&args)
	case kind == ofFilter:
		transformFilterAVX2F32(&args)
	case wide:
		transformOutputAVX512F32(&args)
	default:
		transformOutputAVX2F32(&args)
	}
	return args.fault == [16]float32{}
}

//go:noescape
func transformInputAVX2F32(args *transformArgs)

//go:noescape
func transformInputAVX512F32(args *transformArgs)

//go:noescape
func transformFilterAVX2F32(args *transformArgs)

//go:noescape
func transformFilterAVX512F32(args *transformArgs)

//go:noescape
func transformOutputAVX2F32(args *transformArgs)

//go:noescape
func transformOutputAVX512F32(args *transformArgs)
