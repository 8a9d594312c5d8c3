// Bayes fits the eight-schools model by Hamiltonian Monte Carlo with a compiled gradient. It prints the
// posterior with R-hat and effective sizes, and plots it.
//
//	go run ./examples/bayes
//	go run ./examples/bayes -chains 8 -draws 5000 -out results
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"
)

type config struct {
	chains, warmup, draws int
	seed                  uint64
	out                   string
}

func main() {
	log.SetFlags(0)
	var c config
	flag.IntVar(&c.chains, "chains", 4, "the number of chains")
	flag.IntVar(&c.warmup, "warmup", 1000, "the steps of each chain that tune the sampler")
	flag.IntVar(&c.draws, "draws", 2000, "the steps of each chain that are kept")
	flag.Uint64Var(&c.seed, "seed", 1, "sets the chains")
	flag.StringVar(&c.out, "out", filepath.Join("runs", "bayes"), "a `folder` for posterior.png")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := run(c, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(c config, w io.Writer) error {
	if c.chains < 1 || c.warmup < 100 || c.draws < 20 {
		return errors.New("it takes at least 1 chain, 100 steps of warm-up and 20 draws")
	}
	if err := os.MkdirAll(c.out, 0o755); err != nil {
		return err
	}
	start := time.Now()
	quantities, divergences := fit(c)
	report := fmt.Sprintf("%d chains of %d draws in %.1f s; %d diverged\n\n", c.chains, c.draws, time.Since(start).Seconds(), divergences)
	report += fmt.Sprintf("%-10s %7s %7s %7s %7s %7s %10s\n", "", "mean", "sd", "5%", "95%", "R-hat", "effective")
	mixed := true
	for _, q := range quantities {
		s := summarize(q.chains)
		report += fmt.Sprintf("%-10s %7.2f %7.2f %7.2f %7.2f %7.3f %10.0f\n", q.name, s.mean, s.std, s.low, s.high, s.rHat, s.effective)
		mixed = mixed && s.rHat <= 1.01
	}
	if !mixed {
		report += "\nAn R-hat above 1.01 means that the chains disagree: take more draws.\n"
	}
	path := filepath.Join(c.out, "posterior.png")
	if err := plotPosterior(path, quantities); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "%s\nwrote %s\n", report, path)
	return err
}

// quantity holds the draws of one number, chain by chain.
type quantity struct {
	name   string
	chains [][]float64
}

// fit runs the chains side by side. They share one compiled gradient.
func fit(c config) (quantities []quantity, divergences int) {
	for _, name := range names() {
		quantities = append(quantities, quantity{name, make([][]float64, c.chains)})
	}
	target, chains := compiled(logPosterior), make([]*chain, c.chains)
	var running sync.WaitGroup
	for i := range chains {
		running.Go(func() {
			chains[i] = newChain(target, unknowns, rand.New(rand.NewPCG(c.seed, uint64(i))))
			chains[i].warmUp(c.warmup)
			for range c.draws {
				chains[i].step()
				for k, value := range reported(chains[i].at.position) {
					quantities[k].chains[i] = append(quantities[k].chains[i], value)
				}
			}
		})
	}
	running.Wait()
	for _, finished := range chains {
		divergences += finished.divergences
	}
	return quantities, divergences
}
