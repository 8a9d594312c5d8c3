package main

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
)

func (s *suite) describeMachine() {
	s.printf("Machine: %s, %d logical CPUs, %s/%s.\n", processor(), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	versions := []string{fmt.Sprintf("Adjoint with %s, %v, threads: %d", runtime.Version(), isa.Active, s.threads)}
	for _, name := range slices.Sorted(maps.Keys(s.workers)) {
		versions = append(versions, s.workers[name].version)
	}
	s.printf("%s.\n", strings.Join(versions, "; "))
}

func processor() string {
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil || field(info, "model name") == "" {
		return "unnamed processor"
	}
	return fmt.Sprintf("%s (family %s, model %s)", field(info, "model name"), field(info, "cpu family"), field(info, "model"))
}

// field returns the first value of a key in one of Linux's "key: value" files, or "".
func field(text []byte, key string) string {
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// fmaPeak returns the float32 operations per second that the threads reach on independent fused
// multiply-adds in registers, or NaN where there is no loop for the instructions in use.
func fmaPeak(threads int) float64 {
	loop, operations := fmaLoop()
	if loop == nil {
		return math.NaN()
	}
	const rounds = 4 << 20
	return float64(threads) * rounds * operations / fastest(threads, func(int) { loop(rounds) })
}

// copyBandwidth returns the bytes per second that the threads read and write in a large copy.
func copyBandwidth(threads int) float64 {
	from, to := slices.Repeat([]byte{1}, 2*streamBytes), make([]byte, 2*streamBytes)
	share := len(from) / threads
	return 2 * float64(share*threads) / fastest(threads, func(i int) { copy(to[i*share:][:share], from[i*share:]) })
}

// readBandwidth returns the bytes per second that the threads read from a buffer that no cache holds.
func readBandwidth(threads int) float64 {
	buffer := slices.Repeat([]byte{1}, 512<<20)
	share := len(buffer) / threads
	return float64(share*threads) / fastest(threads, func(i int) { _ = bytes.IndexByte(buffer[i*share:][:share], 0) })
}

// fastest returns the least seconds, over several tries, that f takes on every thread at once.
func fastest(threads int, f func(thread int)) float64 {
	best := math.Inf(1)
	for range 20 {
		start := time.Now()
		together(threads, f)
		best = min(best, time.Since(start).Seconds())
	}
	return best
}

func together(threads int, f func(thread int)) {
	var group sync.WaitGroup
	for i := range threads {
		group.Go(func() { f(i) })
	}
	group.Wait()
}
