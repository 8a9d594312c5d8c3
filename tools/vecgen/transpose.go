package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
)

// writeTranspose writes the one kernel that moves data between lanes. AVX-512 machines run it too:
// memory sets its pace.
func writeTranspose(folder string) error {
	c := build.NewContext()
	c.ConstraintExpr("!purego")
	for _, t := range Floats {
		transposeStrip(c, t)
	}
	text, err := assemble(c)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "transpose_gen_amd64.s"), text, 0o644)
}

// transposeStrip fills as many rows of dst as half a vector has lanes, a whole vector at a time.
// Each half of a register holds a small square, which shuffles then transpose in place.
func transposeStrip(c *avo, t Type) {
	side := 16 / int(t)
	c.Function(fmt.Sprint("transposeStrip", 8*t))
	c.Attributes(attr.NOSPLIT)
	c.SignatureExpr("func(dst, src *byte, dstStep, srcStep, vectors int)")
	dst, src := c.Load(c.Param("dst"), c.GP64()), c.Load(c.Param("src"), c.GP64())
	dstStep, srcStep := c.Load(c.Param("dstStep"), c.GP64()), c.Load(c.Param("srcStep"), c.GP64())
	left := c.Load(c.Param("vectors"), c.GP64())
	y := func(i int) op.Op { return vector(32, i) }

	c.Label("loop")
	for i := range 2 * side {
		if i < side {
			c.VMOVUPS(op.Mem{Base: src}, vector(16, i))
		} else {
			c.VINSERTF128(op.U8(1), op.Mem{Base: src}, y(i-side), y(i-side))
		}
		c.ADDQ(srcStep, src)
	}
	if t == F32 {
		c.VUNPCKLPS(y(1), y(0), y(4))
		c.VUNPCKHPS(y(1), y(0), y(5))
		c.VUNPCKLPS(y(3), y(2), y(6))
		c.VUNPCKHPS(y(3), y(2), y(7))
		c.VUNPCKLPD(y(6), y(4), y(8))
		c.VUNPCKHPD(y(6), y(4), y(9))
		c.VUNPCKLPD(y(7), y(5), y(10))
		c.VUNPCKHPD(y(7), y(5), y(11))
	} else {
		c.VUNPCKLPD(y(1), y(0), y(8))
		c.VUNPCKHPD(y(1), y(0), y(9))
	}
	row := c.GP64()
	c.MOVQ(dst, row)
	for i := range side {
		if i > 0 {
			c.ADDQ(dstStep, row)
		}
		c.VMOVUPS(y(8+i), op.Mem{Base: row})
	}
	c.ADDQ(op.U8(32), dst)
	c.DECQ(left)
	c.JNE(op.LabelRef("loop"))
	c.VZEROUPPER()
	c.RET()
}
