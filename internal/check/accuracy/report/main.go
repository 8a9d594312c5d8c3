// Command report measures each function's worst error and PyTorch's, and rewrites the table of
// docs/accuracy.md. Run it in the module's root, with ADJOINT_PYTHON naming an interpreter that has
// mpmath and torch. Its arguments are directories of further tables.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/check/accuracy/catalog"
)

const (
	page   = "docs/accuracy.md"
	marker = "<!-- The command above writes the rest of this page. -->\n"
)

func main() {
	points := flag.Int("points", 400, "fresh float64 points for each function")
	seed := flag.Int("seed", 2, "the seed of the fresh points")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*points, *seed, flag.Args()); err != nil {
		log.Fatal("report: ", err)
	}
}

// source is a directory of true values, and one of PyTorch's results at the same points.
type source struct{ truth, peer string }

func run(points, seed int, further []string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	introduction, _, found := strings.Cut(string(text), marker)
	if !found {
		return fmt.Errorf("%s lacks the line %q", page, marker)
	}
	for _, dir := range further {
		if tables, _ := filepath.Glob(filepath.Join(dir, "*.tsv")); len(tables) == 0 {
			return fmt.Errorf("%s holds no .tsv table", dir)
		}
	}
	work, err := os.MkdirTemp("", "accuracy")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	// With no tables yet this only prints the version, or fails before the slow part.
	version, err := script("pytorch.py", work, work)
	if err != nil {
		return err
	}
	fresh := filepath.Join(work, "fresh")
	_, err = script("tables.py", "--out", fresh, "--points", strconv.Itoa(points), "--seed", strconv.Itoa(seed), "--degree", "1")
	if err != nil {
		return err
	}
	var sources []source
	for i, dir := range append([]string{fresh}, further...) {
		s := source{dir, filepath.Join(work, strconv.Itoa(i))}
		if _, err := script("pytorch.py", s.truth, s.peer); err != nil {
			return err
		}
		sources = append(sources, s)
	}
	rows, err := table(sources)
	if err != nil {
		return err
	}
	heading := fmt.Sprintf("\nWorst error in ULP, **Adjoint** / PyTorch %s, on %s/%s with %v kernels.\n\n",
		version, runtime.GOOS, runtime.GOARCH, isa.Active)
	return os.WriteFile(page, []byte(introduction+marker+heading+rows), 0o644)
}

func script(name string, args ...string) (string, error) {
	python := cmp.Or(os.Getenv("ADJOINT_PYTHON"), "python3")
	command := exec.Command(python, append([]string{filepath.Join("scripts", "special", name)}, args...)...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", python, name, err)
	}
	return strings.TrimSpace(string(output)), nil
}

func table(sources []source) (string, error) {
	backend, err := backends.Get("cpu")
	if err != nil {
		return "", err
	}
	lines := []string{
		"| Function | Points | float32 value | float32 gradient | float64 value | float64 gradient |",
		"|---|--:|--:|--:|--:|--:|",
	}
	for _, f := range slices.Concat(catalog.Special, catalog.Methods) {
		var truth, peer []accuracy.Point
		for _, s := range sources {
			if err := errors.Join(read(&truth, s.truth, f.Table), read(&peer, s.peer, f.Table)); err != nil {
				return "", err
			}
		}
		lines = append(lines, row(f.Name, truth, f.Evaluate(backend, truth), peer))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// read appends a table's values and gradients, if the directory has that table.
func read(points *[]accuracy.Point, dir, name string) error {
	more, err := accuracy.Read(filepath.Join(dir, name+".tsv"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	*points = append(*points, slices.DeleteFunc(more, func(p accuracy.Point) bool { return p.Degree() > 1 })...)
	return err
}

// cell gathers the errors of one dtype's values or gradients.
type cell struct {
	ours, peer        float64
	points, peerLacks int
}

func row(name string, truth []accuracy.Point, ours map[accuracy.Point]float64, peer []accuracy.Point) string {
	place := func(p accuracy.Point) accuracy.Point {
		p.Want, p.Floor = 0, 0
		return p
	}
	peerResults := make(map[accuracy.Point]float64)
	for _, p := range peer {
		peerResults[place(p)] = p.Want
	}
	var cells [4]cell
	for _, p := range truth {
		c := &cells[2+p.Degree()]
		if p.Single {
			c = &cells[p.Degree()]
		}
		c.points++
		c.ours = max(c.ours, p.ULP(ours[p]))
		if result, ok := peerResults[place(p)]; ok {
			c.peer = max(c.peer, p.ULP(result))
		} else {
			c.peerLacks++
		}
	}
	return fmt.Sprintf("| %s | %d | %v | %v | %v | %v |", name, cells[0].points+cells[2].points, cells[0], cells[1], cells[2], cells[3])
}

func (c cell) String() string {
	peer := rounded(c.peer)
	if c.peerLacks == c.points {
		peer = "–"
	} else if c.peerLacks > 0 {
		peer += " †"
	}
	return "**" + rounded(c.ours) + "** / " + peer
}

func rounded(ulp float64) string {
	switch {
	case math.IsInf(ulp, 0):
		return "∞"
	case ulp >= 1e4:
		return strings.NewReplacer("e+0", "e", "e+", "e").Replace(fmt.Sprintf("%.0e", ulp))
	}
	return fmt.Sprintf("%.0f", math.Ceil(ulp))
}
