// Package idx reads the IDX format of MNIST and its relatives, gzipped or not.
package idx

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/adjoint-go/adjoint/internal/format/array"
)

var types = map[byte]array.Type{
	0x08: array.Uint8, 0x09: array.Int8, 0x0B: array.Int16, 0x0C: array.Int32, 0x0D: array.Float32, 0x0E: array.Float64,
}

type header struct {
	typ            array.Type
	shape          []int
	size, dataSize int64
}

// Read reads an IDX file. Its first bytes, not its name, say whether it is gzipped.
func Read(r *io.SectionReader, budget *array.Budget) (*array.Array, error) {
	var magic [2]byte
	if _, err := r.ReadAt(magic[:], 0); err == nil && magic == [2]byte{0x1f, 0x8b} {
		return readGzipped(r, budget)
	}
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if err := array.CheckLength(h.shape, h.dataSize, r.Size()-h.size); err != nil {
		return nil, err
	}
	if err := budget.Spend(h.dataSize); err != nil {
		return nil, err
	}
	return h.readData(r)
}

func readGzipped(r *io.SectionReader, budget *array.Budget) (*array.Array, error) {
	h, stream, err := openGzipped(r)
	if err != nil {
		return nil, err
	}
	if h.dataSize/array.MaxDeflateRatio > r.Size() {
		return nil, fmt.Errorf("truncated or mislabelled: shape %v needs %d bytes of data, more than %d gzipped bytes can hold",
			h.shape, h.dataSize, r.Size())
	}
	if err := budget.Spend(h.dataSize); err != nil {
		return nil, err
	}
	// A gzip file ends with its unpacked size. Unless that bears the header out, measure first.
	var trailer [4]byte
	if _, err := r.ReadAt(trailer[:], r.Size()-4); err != nil {
		return nil, err
	}
	if h.dataSize > array.TrustedSize || int64(binary.LittleEndian.Uint32(trailer[:])) != h.size+h.dataSize {
		if err := h.checkRest(stream, 0); err != nil {
			return nil, err
		}
		if _, stream, err = openGzipped(r); err != nil {
			return nil, err
		}
	}
	a, err := h.readData(stream)
	if err != nil {
		return nil, fmt.Errorf("corrupt gzip data: %w", err)
	}
	return a, h.checkRest(stream, h.dataSize)
}

func openGzipped(r *io.SectionReader) (header, io.Reader, error) {
	stream, err := gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(r, 0, r.Size()), 1<<16))
	if err != nil {
		return header{}, nil, fmt.Errorf("truncated or corrupt gzip data: %w", err)
	}
	h, err := readHeader(stream)
	return h, stream, err
}

// checkRest runs to the end of a gzip stream, which checks its CRC, and compares its length.
func (h header) checkRest(stream io.Reader, done int64) error {
	n, err := io.Copy(io.Discard, io.LimitReader(stream, h.dataSize-done+1))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("corrupt gzip data: %w", err)
	}
	if lengthErr := array.CheckLength(h.shape, h.dataSize, done+n); lengthErr != nil || err == nil {
		return lengthErr
	}
	return errors.New("truncated: the gzip checksum is missing")
}

func readHeader(r io.Reader) (h header, err error) {
	var magic [4]byte
	if err := array.Fill(r, magic[:]); err != nil {
		return h, err
	}
	if h.typ = types[magic[2]]; magic[0] != 0 || magic[1] != 0 || h.typ == 0 {
		return h, fmt.Errorf("not an IDX file: its magic number is 0x%x", magic)
	}
	sizes := make([]byte, 4*int(magic[3]))
	if err := array.Fill(r, sizes); err != nil {
		return h, err
	}
	for i := 0; i < len(sizes); i += 4 {
		h.shape = append(h.shape, int(binary.BigEndian.Uint32(sizes[i:])))
	}
	h.size = int64(len(magic) + len(sizes))
	if h.dataSize, err = array.ByteSize(h.typ, h.shape); err != nil {
		return h, fmt.Errorf("corrupt header: %w", err)
	}
	return h, nil
}

func (h header) readData(r io.Reader) (*array.Array, error) {
	data := make([]byte, h.dataSize)
	if err := array.Fill(r, data); err != nil {
		return nil, err
	}
	array.SwapBytes(data, h.typ.Size())
	return &array.Array{Type: h.typ, Shape: h.shape, Data: data}, nil
}
