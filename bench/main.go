// Command bench times Adjoint beside its peers, on equal threads and in one run, and prints the
// results as Markdown.
//
//	go run .                                  everything
//	go run . -run 'lstm|transformer' -list    the names of some rows
//	go run . -run '^lstm$' -profile cpu.prof  one row, with a profile of Adjoint
//
// PyTorch is run by $ADJOINT_PYTHON and JAX by $ADJOINT_JAX_PYTHON, or else micromamba installs them in
// the user's cache folder. Likewise $ADJOINT_MODELS_PYTHON has transformers and ONNX Runtime, and
// $ADJOINT_LLAMA_PYTHON lies beside llama.cpp's programs. torch.compile needs a C++ compiler. ADJOINT_SIMD=avx2 holds Adjoint, PyTorch
// and the code that JAX generates to AVX2.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

// A suite is one run of the benchmark.
type suite struct {
	ctx      context.Context
	out      io.Writer
	selected *regexp.Regexp
	threads  int
	rowTime  time.Duration
	list     bool
	alone    bool
	dir      string // for temporary files
	workers  map[string]*worker
}

func main() {
	s := suite{out: os.Stdout, selected: regexp.MustCompile(""), workers: map[string]*worker{}}
	flag.Func("run", "measure only the rows whose names match this `regexp`", func(pattern string) (err error) {
		s.selected, err = regexp.Compile(pattern)
		return err
	})
	flag.BoolVar(&s.list, "list", false, "print the rows' names and measure nothing")
	flag.BoolVar(&s.alone, "alone", false, "time Adjoint without its peers")
	flag.IntVar(&s.threads, "threads", runtime.GOMAXPROCS(0), "threads for each library")
	flag.DurationVar(&s.rowTime, "time", time.Second, "time to spend measuring each row")
	profile := flag.String("profile", "", "write a CPU profile of Adjoint's side to this `file`")
	footprint := flag.String("footprint", "", "only repeat Adjoint's side of the row of this `name`, and print the process's status (Linux)")
	flag.Parse()
	if err := s.run(*profile, *footprint); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s *suite) run(profile, footprint string) (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: -run selects rows", flag.Arg(0))
	case s.threads < 1 || s.rowTime <= 0:
		return errors.New("-threads and -time must be positive")
	case os.Getenv("ADJOINT_THREADS") != "":
		return errors.New("ADJOINT_THREADS would limit Adjoint alone: use -threads")
	}
	runtime.GOMAXPROCS(s.threads)
	if footprint != "" {
		return s.printFootprint(footprint)
	}
	sections, err := s.choose(allSections())
	if err != nil || s.list {
		return err
	}

	// A paused worker must be ended, not orphaned, whatever ends the run.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	s.ctx = ctx
	if s.dir, err = os.MkdirTemp("", "adjoint-bench"); err != nil {
		return err
	}
	defer func() {
		s.closeWorkers()
		err = errors.Join(err, os.RemoveAll(s.dir))
	}()
	if profile != "" {
		file, createErr := os.Create(profile)
		if createErr != nil {
			return createErr
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, file.Close())
		}()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
	}
	for _, section := range sections {
		s.printf("### %s\n\n", section.title)
		if err := section.report(s, section.rows); err != nil {
			return cmp.Or(context.Cause(ctx), err) // after a signal, err is only that a peer has gone
		}
		s.printf("\n")
	}
	s.describeMethod()
	s.describeMachine()
	return nil
}

// choose keeps the selected rows, and lists them if asked to.
func (s *suite) choose(all []section) ([]section, error) {
	var chosen []section
	for _, section := range all {
		rows := section.rows
		section.rows = nil
		for _, r := range rows {
			if !s.selected.MatchString(r.name) {
				continue
			}
			section.rows = append(section.rows, r)
			if s.list {
				s.printf("%-28s %s\n", r.name, r.title)
			}
		}
		if len(section.rows) > 0 {
			chosen = append(chosen, section)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no row's name matches %q: -list prints them", s.selected)
	}
	return chosen, nil
}

func (s *suite) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format, args...) // a closed pipe ends the run by its signal
}
