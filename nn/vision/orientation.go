package vision

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// A phone does not turn a photo's pixels. It notes how it was held in Exif data, which has the layout of a
// TIFF file. Viewers find that one note even behind padding or among damaged notes, where general
// readers of Exif give up and would leave the photo on its side. So this looks for nothing else.

// orientationOf returns the note, from 1 to 8, or 0 if there is none.
func orientationOf(file *io.SectionReader, format string) uint32 {
	var start int64
	found := format == "tiff"
	switch format {
	case "jpeg":
		start, found = exifOfJPEG(file)
	case "png":
		start, found = chunks{first: 8, nameAt: 4, lengthAt: 0, checksum: 4, multiple: 1, order: binary.BigEndian}.find(file, "eXIf")
	case "webp":
		start, found = chunks{first: 12, nameAt: 0, lengthAt: 4, multiple: 2, order: binary.LittleEndian}.find(file, "EXIF")
	}
	if !found {
		return 0
	}
	if string(bytesAt(file, start, len(exifLabel))) == exifLabel {
		start += int64(len(exifLabel))
	}
	return orientationOfExif(io.NewSectionReader(file, start, file.Size()-start))
}

const exifLabel = "Exif\x00\x00"

// bytesAt gives zeros for what cannot be read.
func bytesAt(r io.ReaderAt, position int64, count int) []byte {
	content := make([]byte, count)
	_, _ = r.ReadAt(content, position)
	return content
}

func exifOfJPEG(file *io.SectionReader) (start int64, found bool) {
	const application1, startOfScan, firstRestart, startOfImage = 0xe1, 0xda, 0xd0, 0xd8
	r := bufio.NewReader(io.NewSectionReader(file, 0, file.Size()))
	for {
		next, err := r.Peek(4 + len(exifLabel))
		if err != nil {
			return 0, false
		}
		step := 2 + int(binary.BigEndian.Uint16(next[2:]))
		switch marker := next[1]; {
		case next[0] != 0xff || marker == 0xff || marker == 0 || marker >= firstRestart && marker <= startOfImage:
			step = 1 // padding, or a marker that has no length
		case marker == startOfScan:
			return 0, false
		case marker == application1 && string(next[4:]) == exifLabel:
			return start + 4, true
		}
		_, _ = r.Discard(step) // The next Peek meets the same error.
		start += int64(step)
	}
}

// chunks describes a file of named parts, each with a header of eight bytes.
type chunks struct {
	first, nameAt, lengthAt, checksum, multiple int64
	order                                       binary.ByteOrder
}

func (c chunks) find(file *io.SectionReader, name string) (start int64, found bool) {
	for position := c.first; position < file.Size(); {
		header := bytesAt(file, position, 8)
		if got := string(header[c.nameAt:][:4]); got == name || got == "IEND" || got[0] == 0 {
			return position + 8, got == name
		}
		length := int64(c.order.Uint32(header[c.lengthAt:]))
		position += 8 + length + length%c.multiple + c.checksum
	}
	return 0, false
}

// orientationOfExif reads the first directory only, since a thumbnail has an orientation of its own.
func orientationOfExif(exif io.ReaderAt) uint32 {
	const orientationTag, long, entrySize = 0x0112, 4, 12
	header := bytesAt(exif, 0, 8)
	order := map[string]binary.ByteOrder{"II*\x00": binary.LittleEndian, "MM\x00*": binary.BigEndian}[string(header[:4])]
	if order == nil {
		return 0
	}
	directory := int64(order.Uint32(header[4:]))
	count := int(order.Uint16(bytesAt(exif, directory, 2)))
	for entry := range slices.Chunk(bytesAt(exif, directory+2, count*entrySize), entrySize) {
		switch {
		case order.Uint16(entry) != orientationTag:
		case order.Uint16(entry[2:]) == long:
			return order.Uint32(entry[8:])
		default:
			return uint32(order.Uint16(entry[8:]))
		}
	}
	return 0
}

var flipsOfOrientation = map[uint32][]int{
	2: {columnDim}, 3: {rowDim, columnDim}, 4: {rowDim},
	6: {columnDim}, 7: {rowDim, columnDim}, 8: {rowDim},
}

func upright(x *tensor.Tensor, orientation uint32) *tensor.Tensor {
	if orientation >= 5 && orientation <= 8 {
		x = x.Transpose(rowDim, columnDim)
	}
	if dims := flipsOfOrientation[orientation]; dims != nil {
		x = x.Flip(dims...)
	}
	return x
}
