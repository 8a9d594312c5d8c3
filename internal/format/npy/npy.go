// Package npy reads and writes NumPy's .npy files and the .npz archives of them.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/array"
)

// Magic begins every .npy file.
const Magic = "\x93NUMPY"

const maxHeader = 1 << 16

var typeCodes = [...]string{
	array.Bool: "b1", array.Uint8: "u1", array.Uint16: "u2", array.Uint32: "u4", array.Uint64: "u8",
	array.Int8: "i1", array.Int16: "i2", array.Int32: "i4", array.Int64: "i8",
	array.Float16: "f2", array.Float32: "f4", array.Float64: "f8",
}

// The header is a Python dictionary of three literals, in any order.
var (
	descrField = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|(\[))`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^()]*)\)`)
)

var (
	errNoNumbers = errors.New("not an array of numbers")
	errStrings   = errors.New("strings")
)

type header struct {
	typ                array.Type
	shape              []int
	bigEndian, fortran bool
	dataSize           int64
}

// Read reads a .npy file.
func Read(r *io.SectionReader, budget *array.Budget) (*array.Array, error) {
	h, err := readHeader(r, r.Size())
	if err != nil {
		return nil, err
	}
	if err := budget.Spend(h.dataSize); err != nil {
		return nil, err
	}
	data := make([]byte, h.dataSize)
	if err := array.Fill(r, data); err != nil {
		return nil, err
	}
	return h.decode(data), nil
}

// readHeader reads up to the data, and checks that the data fills the rest of the file exactly.
func readHeader(r io.Reader, fileSize int64) (h header, err error) {
	var start [8]byte
	if err := array.Fill(r, start[:]); err != nil {
		return h, err
	}
	if string(start[:6]) != Magic {
		return h, errors.New("not a .npy array: the magic number is wrong")
	}
	var length [4]byte
	lengthSize := 4
	switch version := start[6]; version {
	case 1:
		lengthSize = 2
	case 2, 3:
	default:
		return h, fmt.Errorf(".npy version %d is not supported", version)
	}
	if err := array.Fill(r, length[:lengthSize]); err != nil {
		return h, err
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > maxHeader {
		return h, fmt.Errorf("the header's %d bytes exceed the limit of %d", n, maxHeader)
	}
	text := make([]byte, n)
	if err := array.Fill(r, text); err != nil {
		return h, err
	}
	if h, err = parseHeader(string(text)); err != nil {
		return h, err
	}
	return h, array.CheckLength(h.shape, h.dataSize, fileSize-int64(len(start)+lengthSize+len(text)))
}

func parseHeader(text string) (h header, err error) {
	descr, order, shape := descrField.FindStringSubmatch(text), orderField.FindStringSubmatch(text), shapeField.FindStringSubmatch(text)
	switch {
	case descr == nil || order == nil || shape == nil:
		return h, fmt.Errorf("corrupt header %.120q", text)
	case descr[3] != "":
		return h, errors.New("structured arrays are not supported: save each field as an array")
	case strings.IndexAny(descr[2], "US") == 0:
		return h, fmt.Errorf("%w: it holds %w", errNoNumbers, errStrings)
	case strings.IndexAny(descr[2], "Mm") == 0:
		return h, fmt.Errorf("%w: it holds dates or durations", errNoNumbers)
	case strings.HasPrefix(descr[2], "O"):
		return h, fmt.Errorf("%w: it holds Python objects", errNoNumbers)
	}
	i := slices.Index(typeCodes[:], descr[2])
	if i <= 0 {
		return h, fmt.Errorf("dtype %.20q is not supported", descr[1]+descr[2])
	}
	h = header{typ: array.Type(i), bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	if sizes := strings.TrimSuffix(strings.TrimSpace(shape[1]), ","); sizes != "" {
		for size := range strings.SplitSeq(sizes, ",") {
			n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(size), "L")) // Python 2 wrote 3L.
			if err != nil {
				return h, fmt.Errorf("shape (%.120s) is corrupt or too large", shape[1])
			}
			h.shape = append(h.shape, n)
		}
	}
	h.dataSize, err = array.ByteSize(h.typ, h.shape)
	return h, err
}

func (h header) decode(data []byte) *array.Array {
	if h.bigEndian {
		array.SwapBytes(data, h.typ.Size())
	}
	if h.fortran {
		strides, stride := make([]int, len(h.shape)), 1
		for d, n := range h.shape {
			strides[d] = stride
			stride *= n
		}
		data = array.Gather(data, h.typ, h.shape, strides)
	}
	return &array.Array{Type: h.typ, Shape: h.shape, Data: data}
}

// Write writes a .npy file of version 1.0.
func Write(w io.Writer, a *array.Array) error {
	if a.Type == array.BFloat16 {
		return errors.New("NumPy has no bfloat16: cast to Float32, or write .safetensors")
	}
	if _, err := array.ByteSize(a.Type, a.Shape); err != nil {
		return err
	}
	var shape strings.Builder
	for _, n := range a.Shape {
		shape.WriteString(strconv.Itoa(n) + ",")
	}
	order := '<'
	if a.Type.Size() == 1 {
		order = '|'
	}
	text := fmt.Sprintf("{'descr': '%c%s', 'fortran_order': False, 'shape': (%s), }", order, typeCodes[a.Type], shape.String())
	const prefixSize = len(Magic) + 4
	text += strings.Repeat(" ", -(prefixSize+len(text)+1)&63) + "\n" // The data begins at a multiple of 64.
	start := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(start, text...)); err != nil {
		return err
	}
	_, err := w.Write(a.Data)
	return err
}
