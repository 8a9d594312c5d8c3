//go:build linux

// Command serving measures what Adjoint costs the process that it runs in: memory under ragged
// batches, deep models and many clients, and processor time between requests. It runs each case in
// a process of its own, and prints a Markdown table.
//
//	go run ./serving [-run REGEXP] [-steps N]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// A setup is what one process does.
type setup struct {
	Kind                 string
	Model                string
	Depth, Rows, Clients int
	Steps                int
	Path                 string

	environment string
}

// figures are what a process reports, in MiB and milliseconds.
type figures struct{ Before, Halfway, Peak, After, Time, OtherTime float64 }

func main() {
	log.SetFlags(0)
	pattern := flag.String("run", "", "measure only the groups that match: ragged, idle, depth, clients, load, requests")
	steps := flag.Int("steps", 2000, "training steps on ragged batches")
	child := flag.String("case", "", "run one case, given as JSON, in this process")
	flag.Parse()
	if *child != "" {
		var s setup
		check(json.Unmarshal([]byte(*child), &s))
		check(json.NewEncoder(os.Stdout).Encode(cases[s.Kind](s)))
		return
	}
	selected, err := regexp.Compile(*pattern)
	check(err)
	fmt.Print("| Case | Measured | Compared with | Ratio |\n|---|--:|--:|--:|\n")
	for _, group := range []struct {
		name   string
		report func()
	}{
		{"ragged", func() { reportRagged(*steps) }}, {"idle", reportIdle}, {"depth", reportDepth},
		{"clients", reportClients}, {"load", reportLoad}, {"requests", reportRequests},
	} {
		if selected.MatchString(group.name) {
			group.report()
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal("serving: ", err)
	}
}

func (s setup) run() (f figures) {
	self, err := os.Executable()
	check(err)
	argument, err := json.Marshal(s)
	check(err)
	command := exec.Command(self, "-case", string(argument))
	command.Env, command.Stderr = append(os.Environ(), strings.Fields(s.environment)...), os.Stderr
	output, err := command.Output()
	check(err)
	check(json.Unmarshal(output, &f))
	return f
}

func line(title, unit string, measured, other float64) {
	fmt.Printf("| %s | %.4g %s | %.4g %[3]s | %.2[5]f |\n", title, measured, unit, other, measured/other)
}

func reportRagged(steps int) {
	fixed, ragged := setup{Kind: "fixed", Steps: 30}.run(), setup{Kind: "ragged", Steps: steps}.run()
	line(fmt.Sprintf("Peak of %d steps on random shapes, and at the largest shape", steps), "MiB", ragged.Peak, fixed.Peak)
	line("That peak, and the peak halfway", "MiB", ragged.Peak, ragged.Halfway)
	limit := int(1.15 * fixed.Peak)
	limited := setup{Kind: "ragged", Steps: steps / 4, environment: fmt.Sprintf("GOMEMLIMIT=%dMiB", limit)}.run()
	line("Peak on random shapes under a GOMEMLIMIT, and that limit", "MiB", limited.Peak, float64(limit))
}

func reportIdle() {
	f := setup{Kind: "idle", Rows: 100_000}.run()
	line("Memory still resident 10 s after a large step, and what the step added", "MiB", max(f.After-f.Before, 0), f.Peak-f.Before)
}

func reportDepth() {
	for _, model := range []string{"plain", "residual"} {
		peakOf := func(form string, depth int) float64 {
			return setup{Kind: "predict", Model: model + " " + form, Depth: depth, Rows: 4096, Clients: 1, Steps: 5}.run().Peak
		}
		peaks := map[int]float64{8: peakOf("struct", 8), 64: peakOf("struct", 64)}
		line("Peak of Predict through a "+model+" struct, at depth 64 and 8", "MiB", peaks[64], peaks[8])
		for _, depth := range []int{8, 64} {
			line(fmt.Sprintf("Its peak at depth %d, and a Sequential's", depth), "MiB", peaks[depth], peakOf("Sequential", depth))
			f := setup{Kind: "race", Model: model, Depth: depth, Rows: 4096, Steps: 400 / depth}.run()
			line(fmt.Sprintf("Its time at depth %d, and a Sequential's", depth), "ms", f.Time, f.OtherTime)
		}
	}
}

func reportClients() {
	const clients, rows = 16, 1024
	for _, model := range []string{"plain struct", "plain Sequential"} {
		s := setup{Kind: "predict", Model: model, Depth: 40, Rows: rows, Clients: 1, Steps: 5}
		one := s.run()
		s.Clients = clients
		added := (s.run().Peak - one.Peak) / (clients - 1)
		line("Peak added by each of 16 clients of a "+model+", and one layer's output", "MiB", added, rows*width*4/mebibyte)
	}
}

func reportLoad() {
	dir, err := os.MkdirTemp("", "adjoint-serving")
	check(err)
	path := dir + "/model.safetensors"
	setup{Kind: "save", Path: path}.run()
	info, err := os.Stat(path)
	check(err)
	f := setup{Kind: "load", Path: path}.run()
	check(os.RemoveAll(dir))
	line("Peak added by loading a checkpoint, and its size", "MiB", f.Peak-f.Before, float64(info.Size())/mebibyte)
}

func reportRequests() {
	s := setup{Kind: "requests", Rows: 16, Steps: 1000}
	all := s.run()
	s.environment = "ADJOINT_THREADS=1"
	line("Processor time of small requests 5 ms apart, and on one thread", "ms", all.Time, s.run().Time)
}
