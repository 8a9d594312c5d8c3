package pickle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxOperations bounds the time and memory of a parse: an operation makes at most one node.
	MaxOperations = 1 << 22

	maxGlobalName = 256
)

// The opcodes, under the names of Python's pickletools.
const (
	opMark            = '('
	opStop            = '.'
	opPop             = '0'
	opPopMark         = '1'
	opDup             = '2'
	opBinBytes        = 'B'
	opShortBinBytes   = 'C'
	opBinFloat        = 'G'
	opInt             = 'I'
	opBinInt          = 'J'
	opBinInt1         = 'K'
	opLong            = 'L'
	opBinInt2         = 'M'
	opNone            = 'N'
	opBinPersID       = 'Q'
	opReduce          = 'R'
	opBinString       = 'T'
	opShortBinString  = 'U'
	opBinUnicode      = 'X'
	opAppend          = 'a'
	opBuild           = 'b'
	opGlobal          = 'c'
	opAppends         = 'e'
	opBinGet          = 'h'
	opLongBinGet      = 'j'
	opObj             = 'o'
	opBinPut          = 'q'
	opLongBinPut      = 'r'
	opSetItem         = 's'
	opTuple           = 't'
	opSetItems        = 'u'
	opEmptyTuple      = ')'
	opEmptyList       = ']'
	opEmptyDict       = '}'
	opProto           = 0x80
	opNewObj          = 0x81
	opTuple1          = 0x85
	opTuple2          = 0x86
	opTuple3          = 0x87
	opNewTrue         = 0x88
	opNewFalse        = 0x89
	opLong1           = 0x8a
	opLong4           = 0x8b
	opShortBinUnicode = 0x8c
	opBinUnicode8     = 0x8d
	opBinBytes8       = 0x8e
	opEmptySet        = 0x8f
	opAddItems        = 0x90
	opFrozenSet       = 0x91
	opNewObjEx        = 0x92
	opStackGlobal     = 0x93
	opMemoize         = 0x94
	opFrame           = 0x95
	opByteArray8      = 0x96
)

// operandSize is the width of the little-endian number that follows an opcode.
var operandSize = [256]uint8{
	opProto: 1, opBinInt1: 1, opBinGet: 1, opBinPut: 1, opLong1: 1, opShortBinBytes: 1, opShortBinString: 1, opShortBinUnicode: 1,
	opBinInt2: 2,
	opBinInt:  4, opLongBinGet: 4, opLongBinPut: 4, opLong4: 4, opBinBytes: 4, opBinString: 4, opBinUnicode: 4,
	opFrame: 8, opBinUnicode8: 8, opBinBytes8: 8, opByteArray8: 8,
}

// ErrTruncated says that the data ends within a pickle.
var ErrTruncated = errors.New("it ends early")

// Pickle is a parsed pickle.
type Pickle struct {
	Root        Value
	Persistents []*Persistent // all that it mentions
	Size        int           // the bytes that it takes
}

// parser keeps its first error; after one, its methods return harmless values.
type parser struct {
	rest        string
	stack       []Value
	marks       []int
	memo        map[uint64]Value
	persistents []*Persistent
	err         error
}

// Parse reads the pickle with which data begins.
func Parse(data string) (Pickle, error) {
	p := parser{rest: data, memo: map[uint64]Value{}}
	for range MaxOperations {
		at := len(data) - len(p.rest)
		op := byte(p.number(1))
		if op == opStop && len(p.stack) > 0 {
			return Pickle{Root: p.stack[len(p.stack)-1], Persistents: p.persistents, Size: at + 1}, nil
		}
		p.step(op, p.number(uint64(operandSize[op])))
		if p.err != nil {
			return Pickle{}, fmt.Errorf("corrupt pickle at byte %d: %w", at, p.err)
		}
	}
	return Pickle{}, fmt.Errorf("the pickle exceeds the limit of %d operations", MaxOperations)
}

func (p *parser) step(op byte, operand uint64) {
	switch op {
	case opProto, opFrame:
	case opStop:
		p.pop()

	case opNone:
		p.push(None{})
	case opNewTrue, opNewFalse:
		p.push(Bool(op == opNewTrue))
	case opBinInt1, opBinInt2, opBinInt:
		p.push(Int(int32(operand)))
	case opLong1, opLong4:
		p.push(long(p.take(operand)))
	case opInt, opLong:
		p.push(p.decimal(p.line()))
	case opBinFloat:
		if b := p.take(8); p.err == nil {
			p.push(Float(math.Float64frombits(binary.BigEndian.Uint64([]byte(b)))))
		}
	case opShortBinUnicode, opBinUnicode, opBinUnicode8, opShortBinString, opBinString:
		p.push(String(p.take(operand)))
	case opShortBinBytes, opBinBytes, opBinBytes8, opByteArray8:
		p.push(Bytes(p.take(operand)))

	case opMark:
		p.marks = append(p.marks, len(p.stack))
	case opPop:
		p.pop()
	case opPopMark:
		p.popMarked()
	case opDup:
		p.push(p.top())
	case opBinPut, opLongBinPut:
		p.memo[operand] = p.top()
	case opMemoize:
		p.memo[uint64(len(p.memo))] = p.top()
	case opBinGet, opLongBinGet:
		v, ok := p.memo[operand]
		if !ok {
			p.fail(fmt.Errorf("memo %d was never stored", operand))
		}
		p.push(v)

	case opEmptyTuple, opEmptyList, opEmptyDict, opEmptySet:
		p.push(&Object{})
	case opTuple1, opTuple2, opTuple3:
		p.push(&Object{Items: slices.Clone(p.popLast(int(op-opTuple1) + 1))})
	case opTuple, opFrozenSet:
		p.push(&Object{Items: slices.Clone(p.popMarked())})
	case opAppend:
		p.addItems(p.popLast(1))
	case opAppends, opAddItems:
		p.addItems(p.popMarked())
	case opSetItem:
		p.addEntries(p.popLast(2))
	case opSetItems:
		p.addEntries(p.popMarked())

	case opGlobal:
		p.pushGlobal(p.line(), p.line())
	case opStackGlobal:
		name, _ := p.pop().(String)
		module, _ := p.pop().(String)
		p.pushGlobal(string(module), string(name))
	case opBinPersID:
		reference := &Persistent{ID: p.pop()}
		p.persistents = append(p.persistents, reference)
		p.push(reference)
	case opReduce, opNewObj, opNewObjEx:
		args := p.pop()
		if op == opNewObjEx {
			args = &Object{Items: []Value{p.pop(), args}} // The arguments and the keywords.
		}
		p.push(&Object{Class: p.pop(), Args: args, New: op == opNewObj})
	case opObj: // An instance of one of Python 2's classic classes.
		call := p.popMarked()
		if len(call) == 0 {
			p.fail(errors.New("an instance has no class"))
			return
		}
		p.push(&Object{Class: call[0], Args: &Object{Items: slices.Clone(call[1:])}})
	case opBuild:
		state := p.pop()
		p.topObject().State = state

	default:
		p.fail(fmt.Errorf("opcode 0x%02x is not supported", op))
	}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) take(n uint64) string {
	if n > uint64(len(p.rest)) {
		p.fail(ErrTruncated)
		return ""
	}
	s := p.rest[:n]
	p.rest = p.rest[n:]
	return s
}

func (p *parser) number(size uint64) uint64 {
	var b [8]byte
	copy(b[:], p.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

func (p *parser) line() string {
	line, _, _ := strings.Cut(p.rest, "\n")
	p.take(uint64(len(line)) + 1)
	return line
}

// decimal decodes an integer in text, as Python 2 writes those past 32 bits, and protocol 1 its bools.
func (p *parser) decimal(text string) Value {
	if text == "00" || text == "01" {
		return Bool(text == "01")
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(text, "L"), 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		return &Object{Class: Global("builtins.int"), Args: &Object{Items: []Value{String(strings.TrimSuffix(text, "L"))}}}
	}
	if err != nil {
		p.fail(fmt.Errorf("%.40q is not an integer", text))
	}
	return Int(n)
}

// long decodes a little-endian two's complement integer.
func long(b string) Value {
	if len(b) > 8 {
		return Long(b)
	}
	var padded [8]byte
	copy(padded[:], b)
	unused := 64 - 8*len(b)
	return Int(int64(binary.LittleEndian.Uint64(padded[:])) << unused >> unused)
}

func (p *parser) push(v Value) { p.stack = append(p.stack, v) }

func (p *parser) pushGlobal(module, name string) {
	if module == "" || name == "" || len(module)+len(name) > maxGlobalName {
		p.fail(errors.New("a class has no usable name"))
		return
	}
	p.push(Global(module + "." + name))
}

// popLast returns the top n values, which stay valid until the next push.
func (p *parser) popLast(n int) []Value {
	from := len(p.stack) - n
	if from < 0 || len(p.marks) > 0 && from < p.marks[len(p.marks)-1] {
		p.fail(errors.New("the stack is empty"))
		return make([]Value, n)
	}
	values := p.stack[from:]
	p.stack = p.stack[:from]
	return values
}

func (p *parser) pop() Value { return p.popLast(1)[0] }

func (p *parser) popMarked() []Value {
	if len(p.marks) == 0 {
		p.fail(errors.New("a mark is missing"))
		return nil
	}
	last := len(p.marks) - 1
	values := p.popLast(len(p.stack) - p.marks[last])
	p.marks = p.marks[:last]
	return values
}

func (p *parser) top() Value {
	v := p.pop()
	p.push(v)
	return v
}

func (p *parser) topObject() *Object {
	if o, ok := p.top().(*Object); ok {
		return o
	}
	p.fail(errors.New("it adds to a value that has no parts"))
	return &Object{}
}

func (p *parser) addItems(items []Value) {
	o := p.topObject()
	o.Items = append(o.Items, items...)
}

func (p *parser) addEntries(flat []Value) {
	if len(flat)%2 != 0 {
		p.fail(errors.New("a key has no value"))
		return
	}
	o := p.topObject()
	for pair := range slices.Chunk(flat, 2) {
		o.Entries = append(o.Entries, Entry{pair[0], pair[1]})
	}
}
