package torchsave

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/pickle"
)

// This file reads the format from before PyTorch 1.6. It begins with five pickles: a magic number, a
// version, the writer's system, the value, and the keys of the storages. Each storage follows in that
// order, as its length and then its elements, little-endian on every system.

const (
	legacyMagic   = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
	legacyVersion = pickle.Int(1001)
)

// DetectLegacy reports whether a file's first bytes are those of the old format.
func DetectLegacy(start []byte) bool {
	const longestPrologue = 11 // the protocol and, from protocol 4 on, a frame
	at := bytes.Index(start, []byte(legacyMagic))
	return at > 0 && at <= longestPrologue && start[0] == 0x80
}

// ReadLegacy is Read for the old format.
func ReadLegacy(r *io.SectionReader, budget *array.Budget) (map[string]*array.Array, error) {
	var pickles [5]pickle.Pickle
	var at int64
	for i := range pickles {
		var err error
		if pickles[i], err = pickleAt(r, at); err != nil {
			return nil, err
		}
		at += int64(pickles[i].Size)
	}
	version, value, keys := pickles[1].Root, pickles[3], pickle.Items(pickles[4].Root)
	if version != legacyVersion {
		return nil, errors.New("corrupt: torch.save never wrote this version")
	}
	references := map[pickle.Value]reference{}
	for _, p := range value.Persistents {
		if ref, ok := parseReference(p); ok {
			references[pickle.String(ref.key)] = ref
		}
	}
	storages := map[string]*storage{}
	for _, key := range keys {
		ref, ok := references[key]
		if !ok {
			return nil, errors.New("corrupt: it lists a storage that nothing describes")
		}
		s, err := storageAt(r, at, ref)
		if err != nil {
			return nil, err
		}
		storages[ref.key] = s
		at += 8 + s.size
	}
	return readTensors(value.Root, storages, budget)
}

// pickleAt reads ever more of the file, since only parsing tells where a pickle ends.
func pickleAt(r *io.SectionReader, at int64) (pickle.Pickle, error) {
	for size := int64(1 << 12); size <= maxPickle; size *= 4 {
		text := make([]byte, min(size, r.Size()-at))
		if err := array.Fill(io.NewSectionReader(r, at, size), text); err != nil {
			return pickle.Pickle{}, err
		}
		parsed, err := pickle.Parse(string(text))
		if !errors.Is(err, pickle.ErrTruncated) || size >= r.Size()-at {
			return parsed, err
		}
	}
	return pickle.Pickle{}, fmt.Errorf("the pickle exceeds the limit of %d bytes", maxPickle)
}

func storageAt(r *io.SectionReader, at int64, ref reference) (*storage, error) {
	if types[ref.class] == 0 && ref.class != "torch.storage.UntypedStorage" {
		return nil, fmt.Errorf("dtype %q is not supported", ref.class)
	}
	var prefix [8]byte
	if err := array.Fill(io.NewSectionReader(r, at, 8), prefix[:]); err != nil {
		return nil, err
	}
	length, width := binary.LittleEndian.Uint64(prefix[:]), int64(types[ref.class].Size())
	if held := r.Size() - at - 8; length > uint64(held/width) {
		return nil, fmt.Errorf("truncated: a storage claims %d elements of %d bytes, but only %d bytes are left", length, width, held)
	}
	size := int64(length) * width
	return &storage{size: size, read: func() ([]byte, error) {
		data := make([]byte, size)
		return data, array.Fill(io.NewSectionReader(r, at+8, size), data)
	}}, nil
}
