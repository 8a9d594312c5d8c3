package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (t Type) goName() string { return fmt.Sprintf("float%d", 8*t) }

func portableName(k *Kernel) string {
	return fmt.Sprintf("%s%sF%d", strings.ToLower(k.name[:1]), k.name[1:], 8*k.Type)
}

// source collects generated text.
type source struct{ strings.Builder }

func (s *source) printf(format string, args ...any) { fmt.Fprintf(&s.Builder, format, args...) }

// portable writes a kernel in plain Go, one statement for each node.
type portable struct {
	source
	names map[V]string
}

func (p *portable) line(format string, args ...any) { p.printf(format+"\n", args...) }

func portableFunction(k *Kernel) string {
	p := &portable{names: map[V]string{}}
	var params []string
	for _, s := range k.slices() {
		params = append(params, s.name+" []"+s.t.goName())
	}
	for _, s := range k.scalars {
		params = append(params, s.name+" "+s.t.goName())
	}
	p.line("func %s(%s)%s {", portableName(k), strings.Join(params, ", "), resultList(k))
	first := k.slices()[0].name
	for _, s := range k.slices()[1:] {
		p.line("%s = %[1]s[:len(%s)]", s.name, first)
	}
	for i, r := range k.reductions {
		if t := r.value.Type; r.op != opOr {
			p.line("r%d := %s", i, p.number(Const(t, r.identity)))
		}
	}
	p.line("for i := range %s {", first)
	for _, v := range k.order() {
		p.define(v)
	}
	for _, o := range k.outputs {
		p.line("%s[i] = %s", o.name, p.number(o.value))
	}
	var results []string
	for i, r := range k.reductions {
		result := fmt.Sprintf("float64(r%d)", i)
		switch r.op {
		case opOr:
			result = r.name
			p.line("%s = %[1]s || %s", r.name, p.names[r.value])
		case opAdd:
			p.line("r%d += %s", i, p.number(r.value))
		default:
			p.line("r%d = "+numberFormats[r.op], i, p.number(r.value), fmt.Sprint("r", i))
		}
		results = append(results, result)
	}
	p.line("}")
	if len(results) > 0 {
		p.line("return %s", strings.Join(results, ", "))
	}
	p.line("}")
	return p.String()
}

// In these formats # stands for 32 or 64. A conversion keeps the compiler from fusing a product.
var (
	numberFormats = map[operation]string{
		opAdd: "%s + %s", opSub: "%s - %s", opMul: "float#(%s * %s)", opDiv: "float#(%s / %s)",
		opMax: "greater(%s, %s)", opMin: "lesser(%s, %s)", opSqrt: "float#(math.Sqrt(float64(%s)))",
		opFMA: "fma#(%s, %s, %s)", opFMS: "fma#(%s, %s, -%s)", opFNMA: "fma#(-%s, %s, %s)",
		opWiden: "float64(%s)", opNarrow: "float32(%s)",
		opBoth: "%s && %s", opEither: "%s || %s", opSelect: "choose(%s, %s, %s)", opKeep: "choose(%s, %s, 0)",
	}
	bitFormats = map[operation]string{
		opAnd: "%s & %s", opOr: "%s | %s", opXor: "%s ^ %s", opAndNot: "^%s & %s",
		opAddBits: "%s + %s", opSubBits: "%s - %s", opShiftLeft: "%s << %d", opShiftRight: "%s >> %d",
	}
	comparisonFormats = []string{
		"%s == %s", "%s < %s", "%s <= %s", "unordered(%s, %s)", "%s != %s", "!(%s < %s)", "!(%s <= %s)", "!unordered(%s, %s)",
	}
	roundings = []string{"RoundToEven", "Floor", "Ceil", "Trunc"}
)

func (p *portable) define(v V) {
	format, spell := numberFormats[v.op], p.number
	switch {
	case v.op == opConstant:
		return
	case v.op == opScalar:
		p.names[v] = v.name
		return
	case v.op == opLoad:
		format = v.name + "[i]"
	case v.op == opCompare:
		format = comparisonFormats[v.imm]
	case v.op == opRound:
		format = "float#(math." + roundings[v.imm] + "(float64(%s)))"
	case bitFormats[v.op] != "":
		format, spell = bitFormats[v.op], p.bits
	}
	var args []any
	for _, a := range v.args {
		if a != nil {
			args = append(args, spell(a))
		}
	}
	if v.op == opShiftLeft || v.op == opShiftRight {
		args = append(args, v.imm)
	}
	p.names[v] = fmt.Sprint("v", len(p.names))
	p.line(p.names[v]+" := "+strings.ReplaceAll(format, "#", strconv.Itoa(8*int(v.Type))), args...)
}

// number spells v as a float, or a mask as a bool.
func (p *portable) number(v V) string {
	if v.op == opConstant {
		x := Pick(v.Type, float64(math.Float32frombits(uint32(v.imm))), math.Float64frombits(v.imm))
		if !math.IsNaN(x) && !math.IsInf(x, 0) && v.imm != v.Type.SignBit() {
			return fmt.Sprintf("%s(%s)", v.Type.goName(), strconv.FormatFloat(x, 'g', -1, 8*int(v.Type)))
		}
	} else if bitFormats[v.op] == "" {
		return p.names[v]
	}
	return fmt.Sprintf("math.Float%dfrombits(%s)", 8*v.Type, p.bits(v))
}

// bits spells the encoding of v.
func (p *portable) bits(v V) string {
	switch {
	case v.op == opConstant:
		return fmt.Sprintf("uint%d(%#x)", 8*v.Type, v.imm)
	case bitFormats[v.op] != "":
		return p.names[v]
	}
	return fmt.Sprintf("math.Float%dbits(%s)", 8*v.Type, p.names[v])
}
