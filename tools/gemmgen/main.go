// Gemmgen writes the assembly of internal/backend/cpu/gemm, internal/backend/cpu/conv and internal/backend/cpu/stencil.
// Run it with go generate ./internal/backend/cpu/gemm.
//
// Each x86 kernel is described once, for every vector width and both float types. A kernel takes a
// pointer to one struct of its package, whose fields it finds by name through go_asm.h.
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
	dir := flag.String("dir", "../internal/backend/cpu", "the folder that holds the packages")
	flag.Parse()
	if err := generate(*dir); err != nil {
		log.Fatal(err)
	}
}

func generate(dir string) error {
	// Transposes and stencils wait for memory, so AVX-512 machines use their AVX2 form.
	for _, file := range []struct {
		name    string
		set     instructionSet
		kernels []func(*x86)
	}{
		{"gemm/avx2_amd64.s", avx2, []func(*x86){(*x86).tiles, (*x86).dots, (*x86).packRows, (*x86).transposeStrip}},
		{"gemm/avx512_amd64.s", avx512, []func(*x86){(*x86).tiles, (*x86).dots, (*x86).packRows}},
		{"conv/avx2_amd64.s", avx2, []func(*x86){(*x86).winograd}},
		{"conv/avx512_amd64.s", avx512, []func(*x86){(*x86).winograd}},
		{"stencil/avx2_amd64.s", avx2, []func(*x86){(*x86).weigh, (*x86).average, (*x86).maximum, (*x86).route}},
	} {
		text, err := assemble(file.set, file.kernels)
		if err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, file.name), text, 0o644); err != nil {
			return err
		}
	}
	for name, m := range map[string]machine{
		"avx2_amd64.s": newX86Machine(avx2), "avx512_amd64.s": newX86Machine(avx512), "neon_arm64.s": newNEONMachine(),
	} {
		fewRowKernels(m)
		if err := os.WriteFile(filepath.Join(dir, "gemm/fewrows_"+name), m.common().Bytes(), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "gemm/neon_arm64.s"), assembleNEON(), 0o644)
}

func assemble(set instructionSet, kernels []func(*x86)) ([]byte, error) {
	ctx := build.NewContext()
	ctx.ConstraintExpr("!purego")
	for _, size := range []int{4, 8} {
		for _, emit := range kernels {
			emit(&x86{Context: ctx, instructionSet: set, size: size})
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
