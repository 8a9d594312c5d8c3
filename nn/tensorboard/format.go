package tensorboard

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is a protocol buffer. The numbers of the fields are those of TensorBoard's event.proto
// and summary.proto.
type message []byte

func (m message) integer(field protowire.Number, v int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(int64(v)))
}

func (m message) double(field protowire.Number, v float64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), math.Float64bits(v))
}

func (m message) doubles(field protowire.Number, values []float64) message {
	var packed []byte
	for _, v := range values {
		packed = protowire.AppendFixed64(packed, math.Float64bits(v))
	}
	return m.bytes(field, packed)
}

func (m message) bytes(field protowire.Number, content []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), content)
}

func event(step int) message {
	const wallTimeField, stepField = 1, 2
	return message{}.double(wallTimeField, float64(time.Now().UnixMicro())/1e6).integer(stepField, step)
}

// opening gives the file's version and starts a session. TensorBoard takes any start but a folder's
// first for a restart, so every file needs one.
func opening(firstStep int) []byte {
	const versionField, sessionField, statusField, start = 3, 7, 1, 1
	version := record(event(firstStep).bytes(versionField, []byte("brain.Event:2")))
	return append(version, record(event(firstStep).bytes(sessionField, message{}.integer(statusField, start)))...)
}

func summaryRecord(tag string, step int, value message) []byte {
	const summaryField, valueField, tagField = 5, 1, 1
	return record(event(step).bytes(summaryField, message{}.bytes(valueField, value.bytes(tagField, []byte(tag)))))
}

func scalarValue(v float64) message {
	const simpleValueField = 2
	return protowire.AppendFixed32(protowire.AppendTag(nil, simpleValueField, protowire.Fixed32Type), math.Float32bits(float32(v)))
}

func imageValue(height, width int, png []byte) message {
	const imageField, heightField, widthField, encodedField = 4, 1, 2, 4
	return message{}.bytes(imageField, message{}.integer(heightField, height).integer(widthField, width).bytes(encodedField, png))
}

func histogramValue(h histogram) message {
	const histogramField, limitsField, countsField = 5, 6, 7
	var m message
	for i, v := range []float64{h.least, h.most, h.count, h.sum, h.sumOfSquares} { // the fields 1 to 5
		m = m.double(protowire.Number(i+1), v)
	}
	return message{}.bytes(histogramField, m.doubles(limitsField, h.limits).doubles(countsField, h.counts))
}

// record frames a message as TFRecord does: its length and then itself, each with a checksum.
func record(m message) []byte {
	framed := binary.LittleEndian.AppendUint64(make([]byte, 0, len(m)+16), uint64(len(m)))
	framed = binary.LittleEndian.AppendUint32(framed, checksum(framed))
	return binary.LittleEndian.AppendUint32(append(framed, m...), checksum(m))
}

func checksum(content []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
}
