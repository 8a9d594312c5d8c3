// Package safetensors reads and writes the safetensors format: eight bytes of header length, a JSON
// header, and the arrays' bytes with no gaps.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/mapped"
)

const (
	// maxHeader is the format's own limit.
	maxHeader   = 100_000_000
	metadataKey = "__metadata__"
)

var typeNames = [...]string{
	array.Bool: "BOOL", array.Uint8: "U8", array.Uint16: "U16", array.Uint32: "U32", array.Uint64: "U64",
	array.Int8: "I8", array.Int16: "I16", array.Int32: "I32", array.Int64: "I64",
	array.Float16: "F16", array.BFloat16: "BF16", array.Float32: "F32", array.Float64: "F64",
	array.Float8E4M3: "F8_E4M3", array.Float8E4M3FNUZ: "F8_E4M3FNUZ",
	array.Float8E5M2: "F8_E5M2", array.Float8E5M2FNUZ: "F8_E5M2FNUZ", array.Float8E8M0: "F8_E8M0",
}

// File is the contents of a safetensors file.
type File struct {
	Arrays   map[string]*array.Array
	Metadata map[string]string
}

type entry struct {
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`

	name string
	typ  array.Type
}

// Detect reports whether a file's first bytes look like a safetensors header.
func Detect(start []byte) bool {
	return len(start) > 8 && start[8] == '{' && binary.LittleEndian.Uint32(start[4:]) == 0
}

// Read checks the whole header against the file's size, then reads the arrays.
func Read(r *io.SectionReader, budget *array.Budget) (File, error) {
	var prefix [8]byte
	if err := array.Fill(r, prefix[:]); err != nil {
		return File{}, err
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > uint64(r.Size()-8) {
		return File{}, fmt.Errorf("truncated or not safetensors: the header claims %d bytes of a %d-byte file", length, r.Size())
	}
	if length > maxHeader {
		return File{}, fmt.Errorf("the header's %d bytes exceed the limit of %d", length, maxHeader)
	}
	header := make([]byte, length)
	if err := array.Fill(r, header); err != nil {
		return File{}, err
	}
	entries, metadata, err := parseHeader(header)
	if err != nil {
		return File{}, fmt.Errorf("invalid header: %w", err)
	}
	held := r.Size() - 8 - int64(length)
	if err := checkLayout(entries, held); err != nil {
		return File{}, err
	}
	file := File{Arrays: make(map[string]*array.Array, len(entries)), Metadata: metadata}
	if budget.Map && mapped.Supported {
		return file, file.mapArrays(r, entries, held)
	}
	if err := budget.Spend(held); err != nil {
		return File{}, err
	}
	for _, e := range entries {
		data := make([]byte, e.Offsets[1]-e.Offsets[0])
		if err := array.Fill(r, data); err != nil {
			return File{}, fmt.Errorf("tensor %q: %w", e.name, err)
		}
		file.Arrays[e.name] = &array.Array{Type: e.typ, Shape: e.Shape, Data: data}
	}
	return file, nil
}

// mapArrays adds the arrays as views of the file's last bytes.
func (f File) mapArrays(r *io.SectionReader, entries []entry, held int64) error {
	whole, err := mapped.Bytes(r)
	if err != nil {
		return err
	}
	for _, e := range entries {
		data := whole[r.Size()-held:][e.Offsets[0]:e.Offsets[1]:e.Offsets[1]]
		if e.typ == array.Bool { // these are made valid in place
			data = bytes.Clone(data)
		}
		f.Arrays[e.name] = &array.Array{Type: e.typ, Shape: e.Shape, Data: data}
	}
	return nil
}

// parseHeader walks the keys itself because json.Unmarshal would let a repeated name hide a tensor.
func parseHeader(header []byte) (entries []entry, metadata map[string]string, err error) {
	if !utf8.Valid(header) || !json.Valid(header) {
		return nil, nil, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(header))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return nil, nil, errors.New("it is not a JSON object")
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, nil, err
		}
		name, _ := token.(string)
		if seen[name] {
			return nil, nil, fmt.Errorf("%q appears twice", name)
		}
		seen[name] = true
		if name == metadataKey {
			if err := decoder.Decode(&metadata); err != nil {
				return nil, nil, fmt.Errorf("metadata: %w", err)
			}
			continue
		}
		e, err := parseEntry(decoder)
		if err != nil {
			return nil, nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		e.name = name
		entries = append(entries, e)
	}
	return entries, metadata, nil
}

func parseEntry(decoder *json.Decoder) (e entry, err error) {
	const maxEntry = 1 << 16 // Keeps a shape of millions of sizes from being decoded.
	var text json.RawMessage
	if err := decoder.Decode(&text); err != nil {
		return e, err
	}
	if len(text) > maxEntry {
		return e, fmt.Errorf("its description exceeds the limit of %d bytes", maxEntry)
	}
	if err := json.Unmarshal(text, &e); err != nil {
		return e, err
	}
	if e.Shape == nil || len(e.Offsets) != 2 {
		return e, errors.New("it needs a shape and two data offsets")
	}
	i := slices.Index(typeNames[:], e.DType)
	if i <= 0 {
		return e, fmt.Errorf("dtype %q is not supported", e.DType)
	}
	e.typ = array.Type(i)
	size, err := array.ByteSize(e.typ, e.Shape)
	if err != nil {
		return e, err
	}
	if begin, end := e.Offsets[0], e.Offsets[1]; begin < 0 || end < begin || end-begin != size {
		return e, fmt.Errorf("shape %v of %s needs %d bytes, but its offsets are %v", e.Shape, e.DType, size, e.Offsets)
	}
	return e, nil
}

// checkLayout sorts the entries into file order and checks that they tile the data exactly.
func checkLayout(entries []entry, held int64) error {
	slices.SortStableFunc(entries, func(a, b entry) int { return slices.Compare(a.Offsets, b.Offsets) })
	var end int64
	for _, e := range entries {
		if e.Offsets[0] != end {
			return fmt.Errorf("corrupt: tensor %q begins at byte %d, but the data before it ends at %d", e.name, e.Offsets[0], end)
		}
		if end = e.Offsets[1]; end > held {
			return fmt.Errorf("truncated: tensor %q ends at byte %d of the data, but there are only %d", e.name, end, held)
		}
	}
	if end != held {
		return fmt.Errorf("corrupt: %d bytes follow the last tensor", held-end)
	}
	return nil
}

// Write writes a file. Equal contents give equal bytes.
func Write(w io.Writer, file File) error {
	// Wider types go first, so that every array is aligned for readers that map the file.
	names := slices.SortedFunc(maps.Keys(file.Arrays), func(a, b string) int {
		return cmp.Or(file.Arrays[b].Type.Size()-file.Arrays[a].Type.Size(), cmp.Compare(a, b))
	})
	fields := map[string]any{}
	for key, value := range file.Metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("metadata %q is not UTF-8", key)
		}
		fields[metadataKey] = file.Metadata
	}
	var at int64
	for _, name := range names {
		if name == metadataKey || !utf8.ValidString(name) {
			return fmt.Errorf("safetensors cannot hold a tensor named %q", name)
		}
		a := file.Arrays[name]
		end := at + int64(len(a.Data))
		fields[name] = entry{DType: typeNames[a.Type], Shape: append([]int{}, a.Shape...), Offsets: []int64{at, end}}
		at = end
	}
	header, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	header = append(header, "       "[:-len(header)&7]...)
	if len(header) > maxHeader {
		return fmt.Errorf("the header's %d bytes exceed the limit of %d", len(header), maxHeader)
	}
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := w.Write(file.Arrays[name].Data); err != nil {
			return err
		}
	}
	return nil
}
