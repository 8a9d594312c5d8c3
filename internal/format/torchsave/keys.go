package torchsave

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/x448/float16"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/adjoint-go/adjoint/internal/format/pickle"
)

// A crafted key can contain itself, or be vast.
const (
	maxKeyDepth = 3
	maxKeyItems = 16
	maxKeyPart  = 1 << 10
)

// keyText returns the name that a dictionary's key gives, which is mostly what Python's str does.
func keyText(key pickle.Value) (string, bool) {
	if text, ok := key.(pickle.String); ok {
		return string(text), true
	}
	text, ok := partText(key, 0)
	if !ok || !utf8.ValidString(text) {
		return "?", false
	}
	return text, true
}

func partText(key pickle.Value, depth int) (string, bool) {
	switch key := key.(type) {
	case pickle.String:
		return string(key), len(key) <= maxKeyPart
	case pickle.Bytes:
		return string(key), len(key) <= maxKeyPart
	case pickle.Global:
		return string(key), true
	case pickle.None:
		return "None", true
	case pickle.Bool:
		return boolText(bool(key)), true
	case pickle.Int:
		return strconv.FormatInt(int64(key), 10), true
	case pickle.Long:
		return integerText(string(key), true)
	case pickle.Float:
		return strconv.FormatFloat(float64(key), 'g', -1, 64), true
	case *pickle.Object:
		if depth < maxKeyDepth {
			return objectText(key, depth+1)
		}
	}
	return "", false
}

func objectText(o *pickle.Object, depth int) (string, bool) {
	args := pickle.Items(o.Args)
	switch class := className(o); {
	case o.Class == nil:
		return tupleText(o.Items, depth)
	case o.New && o.State == nil && len(args) > 1: // A named tuple.
		return tupleText(args, depth)
	case class == "_codecs.encode": // Protocol 2 writes bytes as Latin-1 text.
		text, ok := partText(item(o.Args, 0), depth)
		data, err := charmap.ISO8859_1.NewEncoder().String(text)
		return data, ok && err == nil
	case class == "numpy._core.multiarray.scalar":
		dtype, isObject := item(o.Args, 0).(*pickle.Object)
		data, ok := partText(item(o.Args, 1), 0)
		if isObject && ok && item(dtype.State, 1) != pickle.String(">") {
			code, _ := item(dtype.Args, 0).(pickle.String)
			return scalarText(string(code), data)
		}
	case class == "builtins.getattr": // A member of an enum, by its name.
		return partText(item(o.Args, 1), depth)
	case len(args) == 1 && o.State == nil: // A member of an enum, a Decimal or the like, by its value.
		return partText(args[0], depth)
	}
	return "", false
}

func tupleText(items []pickle.Value, depth int) (string, bool) {
	if len(items) > maxKeyItems {
		return "", false
	}
	parts := make([]string, len(items))
	for i, v := range items {
		text, ok := partText(v, depth)
		if !ok {
			return "", false
		}
		if _, quoted := v.(pickle.String); quoted {
			text = "'" + text + "'"
		}
		parts[i] = text
	}
	if len(parts) == 1 {
		return "(" + parts[0] + ",)", true
	}
	return "(" + strings.Join(parts, ", ") + ")", true
}

// scalarText formats the little-endian bytes of a NumPy scalar, whose type has a code such as "i8".
func scalarText(code, data string) (string, bool) {
	var padded [8]byte
	copy(padded[:], data)
	bits := binary.LittleEndian.Uint64(padded[:])
	switch kind := strings.TrimRight(code, "0123456789"); {
	case kind == "b":
		return boolText(bits != 0), true
	case kind == "i", kind == "u":
		return integerText(data, kind == "i")
	case kind == "S":
		return data, true
	case kind == "U":
		text, err := utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder().String(data)
		return text, err == nil
	case code == "f2":
		return strconv.FormatFloat(float64(float16.Frombits(uint16(bits)).Float32()), 'g', -1, 32), true
	case code == "f4":
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32), true
	case code == "f8":
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64), true
	}
	return "", false
}

// integerText formats a little-endian integer.
func integerText(data string, signed bool) (string, bool) {
	if data == "" || len(data) > maxKeyPart {
		return "", false
	}
	digits := []byte(data)
	slices.Reverse(digits)
	n := new(big.Int).SetBytes(digits)
	if signed && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n.String(), true
}

func boolText(b bool) string {
	if b {
		return "True"
	}
	return "False"
}
