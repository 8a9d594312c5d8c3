package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
)

const absent = "–"

// A comparison is a table of rows timed beside a peer.
type comparison struct {
	meanTarget float64  // for the geometric mean of the ratios, or 0 where there is none
	headings   []string // of further columns
	cells      func(r row, seconds float64) []string
}

func (s *suite) compare(peer string, rows []row, c comparison) error {
	s.heading(append([]string{"Workload", "Adjoint", peer, peer + " ÷ Adjoint", "Target"}, c.headings...)...)
	var ratios []float64
	for _, r := range rows {
		timings, err := s.race(r, peer)
		if err != nil {
			return err
		}
		ours, theirs, ratio := timings[0].seconds, timings[1].seconds, timings[1].ratio
		ratios = append(ratios, ratio)
		cells := []string{r.title, duration(ours), duration(theirs), number(ratio), atLeast(r.target, ratio)}
		if c.cells != nil {
			cells = append(cells, c.cells(r, ours)...)
		}
		s.line(cells...)
	}
	if c.meanTarget > 0 && len(rows) > 1 {
		mean := geometricMean(ratios)
		cells := []string{"**Geometric mean**", "", "", number(mean), atLeast(c.meanTarget, mean)}
		s.line(append(cells, make([]string, len(c.headings))...)...)
	}
	return nil
}

func (s *suite) reportModels(rows []row) error { return s.compare(pyTorch.name, rows, comparison{}) }

func (s *suite) reportJAX(rows []row) error {
	if err := s.compare(jax.name, rows, comparison{}); err != nil {
		return err
	}
	s.printf("\nEach is a user's own struct or function, in float32. JAX has the whole of it under jit, with the parameters " +
		"and Adam's state donated; it dispatches on the calling thread, and each call waits for its result. " +
		"The log density is that of the eight schools, non-centred. Burgers' residual takes its derivatives by reverse mode, " +
		"except in the row by JVP.\n")
	return nil
}

func (s *suite) reportCompiled(rows []row) error {
	if err := s.compare(pyTorch.name, rows, comparison{}); err != nil {
		return err
	}
	s.printf("\nAdjoint uses optim.Compile, or nn.Compile for inference. PyTorch has the model and the loss under torch.compile, " +
		"with static shapes, and with frozen weights for inference; its Adam is the fused one. " +
		"torch.compile leaves an LSTM layer to run eagerly. The time to compile is not counted.\n")
	return nil
}

func (s *suite) reportGradients(rows []row) error {
	return s.compare(pyTorch.name, rows, comparison{meanTarget: 3})
}

func (s *suite) reportMatMul(rows []row) error {
	peak := fmaPeak(s.threads)
	err := s.compare(pyTorch.name, rows, comparison{1, []string{"GFLOP/s", "Of FMA peak"}, func(r row, seconds float64) []string {
		share := r.work / seconds / peak
		if r.x.dtype == tensor.Float64 {
			share *= 2
		}
		return []string{number(r.work / seconds / 1e9), percentage(share)}
	}})
	if err != nil {
		return err
	}
	s.printf("\nThe measured FMA peak is %s GFLOP/s in float32, and half of that in float64.\n", number(peak/1e9))
	return nil
}

func (s *suite) reportBandwidth(rows []row) error {
	bandwidth := copyBandwidth(s.threads)
	err := s.compare(pyTorch.name, rows, comparison{0, []string{"GB/s", "Of bandwidth"}, func(r row, seconds float64) []string {
		return []string{number(r.work / seconds / 1e9), percentage(r.work / seconds / bandwidth)}
	}})
	if err != nil {
		return err
	}
	s.printf("\nThe measured bandwidth is %s GB/s, read plus written, in a copy between buffers that exist already. "+
		"The kernels' times include allocating their results.\n", number(bandwidth/1e9))
	return nil
}

func (s *suite) reportGoPeers(rows []row) error {
	s.heading("Workload", "Adjoint", "GoMLX (pure Go) ÷ Adjoint", "gorgonia ÷ Adjoint", "gonum ÷ Adjoint")
	for _, r := range rows {
		peers := []string{"GoMLX", "gorgonia", "gonum"}
		if r.job.Kind != protocol.MatMul {
			peers = peers[:2]
		}
		timings, err := s.race(r, peers...)
		if err != nil {
			return err
		}
		cells := []string{r.title, duration(timings[0].seconds), absent, absent, absent}
		for i, theirs := range timings[1:] {
			cells[2+i] = number(theirs.ratio)
		}
		s.line(cells...)
	}
	return nil
}

func (s *suite) describeMethod() {
	s.printf("Method: the libraries start from the same tensors, and their first results (a model's first %d losses) "+
		"must agree within %g of their norm. They then take turns of about %v, at least %d each and for at least %v a row, "+
		"with a peer's process paused outside its turns. A time is the median over turns of the mean per call. "+
		"A ratio is the median of the ratios within each round of turns, so it need not be that of the two times. "+
		"PyTorch runs eagerly unless a table says otherwise, with fused Adam. An encoder layer has a feed-forward part of four times its width, and no dropout.\n\n",
		protocol.CheckedCalls, tolerance, turnTime, minTurns, s.rowTime)
}

func (s *suite) heading(cells ...string) {
	s.line(cells...)
	s.printf("|---|%s\n", strings.Repeat("--:|", len(cells)-1))
}

func (s *suite) line(cells ...string) { s.printf("| %s |\n", strings.Join(cells, " | ")) }

// number prints three significant digits or more, without an exponent.
func number(v float64) string {
	if !(v > 0) || math.IsInf(v, 0) {
		return absent
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}

func percentage(share float64) string {
	if math.IsNaN(share) {
		return absent
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func duration(seconds float64) string {
	switch {
	case math.IsNaN(seconds):
		return absent
	case seconds < 1e-3:
		return number(seconds*1e6) + " µs"
	case seconds < 1:
		return number(seconds*1e3) + " ms"
	}
	return number(seconds) + " s"
}

// atLeast prints a target, and marks it if the value falls short.
func atLeast(target, value float64) string {
	switch {
	case target == 0:
		return absent
	case value < target:
		return fmt.Sprintf("**%g, missed**", target)
	}
	return fmt.Sprint(target)
}
