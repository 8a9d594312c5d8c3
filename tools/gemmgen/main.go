// Gemmgen writes the assembly of internal/gemm. Run it through go generate there.
//
// Each kernel is described once, for every vector width and both float types. A kernel takes a
// pointer to one struct of internal/gemm/args.go, whose fields it finds by name through go_asm.h.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	dir := flag.String("dir", ".", "the folder of package gemm")
	flag.Parse()
	if err := generate(*dir); err != nil {
		log.Fatal(err)
	}
}

func generate(dir string) error {
	for _, set := range []instructionSet{avx2, avx512} {
		text, err := assemble(set)
		if err != nil {
			return fmt.Errorf("%s: %w", set.name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, set.file), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func assemble(set instructionSet) ([]byte, error) {
	ctx := build.NewContext()
	ctx.ConstraintExpr("!purego")
	for _, size := range []int{4, 8} {
		g := &x86{Context: ctx, instructionSet: set, size: size}
		g.tiles()
		g.dots()
		g.packRows()
		if set == avx2 { // wider shuffles gain nothing here, so both sets use this one
			g.transposeStrip()
		}
	}
	file, err := ctx.Result()
	if err != nil {
		return nil, err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	return printer.NewGoAsm(printer.Config{Name: "tools/gemmgen"}).Print(file)
}
