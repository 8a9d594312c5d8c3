package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/bridge"
	"github.com/adjoint-go/adjoint/internal/format/safetensors"
	"github.com/adjoint-go/adjoint/tensor"
)

// The keys of the metadata, and the version that is written.
const (
	versionKey  = "adjoint.checkpoint"
	partsKey    = "adjoint.parts"
	checksumKey = "adjoint.sha256"
	trainedKey  = "adjoint.parameters"
	version     = "1"
)

// blankChecksum stands in the checksum's place while it is computed.
var blankChecksum = strings.Repeat("0", 2*sha256.Size)

// state is the named tensors of one part.
type state = map[string]*tensor.Tensor

// contents is what a checkpoint holds. A part's name is "model", "random", or a kind and a position
// such as "optimizer.0".
type contents struct {
	parts   map[string]state
	trained map[string][]string // for an optimizer's part, the labels of its parameters; older files have none
}

// encoder returns a function that writes the file.
func (c contents) encoder() (func(io.Writer) error, error) {
	flat := state{}
	for part, s := range c.parts {
		for name, t := range s {
			flat[part+"."+name] = t
		}
	}
	arrays, err := bridge.Arrays(flat)
	if err != nil {
		return nil, err
	}
	file := safetensors.File{Arrays: arrays, Metadata: map[string]string{
		versionKey: version, partsKey: strings.Join(slices.Sorted(maps.Keys(c.parts)), ","), checksumKey: blankChecksum,
	}}
	if len(c.trained) > 0 {
		text, err := json.Marshal(c.trained)
		if err != nil {
			return nil, err
		}
		file.Metadata[trainedKey] = string(text)
	}
	hash := sha256.New()
	if err := safetensors.Write(hash, file); err != nil {
		return nil, err
	}
	file.Metadata[checksumKey] = hex.EncodeToString(hash.Sum(nil))
	return func(w io.Writer) error { return safetensors.Write(w, file) }, nil
}

// decode reads and verifies a whole file. It allocates in proportion to the file's real size.
func decode(r *io.SectionReader) (c contents, err error) {
	file, err := safetensors.Read(r, &array.Budget{Limit: r.Size()})
	if err != nil {
		return c, err
	}
	switch found, ok := file.Metadata[versionKey]; {
	case !ok:
		return c, errors.New("it is a safetensors file but not a checkpoint; load plain weights with tensorio.Read and nn.LoadState")
	case found != version:
		return c, fmt.Errorf("its format is version %.20q, and this release reads version %s; upgrade Adjoint", found, version)
	}
	if err := verify(r, file.Metadata[checksumKey]); err != nil {
		return c, err
	}
	flat, err := bridge.Tensors(file.Arrays)
	if err != nil {
		return c, err
	}
	if text, ok := file.Metadata[trainedKey]; ok {
		if err := json.Unmarshal([]byte(text), &c.trained); err != nil {
			return c, fmt.Errorf("corrupt: %s: %w", trainedKey, err)
		}
	}
	c.parts = map[string]state{}
	for part := range strings.SplitSeq(file.Metadata[partsKey], ",") {
		c.parts[part] = state{}
	}
	for _, full := range slices.Sorted(maps.Keys(flat)) {
		part, name, ok := strings.Cut(full, ".")
		if ok && part != modelPart && part != randomPart {
			var position string
			position, name, ok = strings.Cut(name, ".")
			part += "." + position
		}
		if !ok || c.parts[part] == nil {
			return c, fmt.Errorf("corrupt: tensor %q belongs to none of its parts", full)
		}
		c.parts[part][name] = flat[full]
	}
	return c, nil
}

// verify checks the SHA-256 of a file whose layout is sound.
func verify(r *io.SectionReader, claimed string) error {
	if len(claimed) != len(blankChecksum) {
		return errors.New("corrupt: it has no checksum")
	}
	r = io.NewSectionReader(r, 0, r.Size())
	var length [8]byte
	if err := array.Fill(r, length[:]); err != nil {
		return err
	}
	header := make([]byte, min(binary.LittleEndian.Uint64(length[:]), uint64(r.Size())))
	if err := array.Fill(r, header); err != nil {
		return err
	}
	hash := sha256.New()
	hash.Write(length[:])
	hash.Write(bytes.Replace(header, []byte(claimed), []byte(blankChecksum), 1))
	if _, err := io.Copy(hash, r); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != claimed {
		return errors.New("corrupt: its checksum does not match its contents")
	}
	return nil
}
