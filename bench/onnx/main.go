// Command onnx times ONNX models in Adjoint and in ONNX Runtime, which take turns, and prints a Markdown table.
// $ADJOINT_MODELS_PYTHON names a Python that has onnxruntime, torchvision and transformers, and
// $ADJOINT_PUBLISHED the folder of trained models. .ci/install makes both.
//
//	go run ./onnx [-run REGEXP] [-exports FOLDER] [-threads N] [-rounds N] [-profile] [-cpuprofile FILE]
package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
)

var (
	//go:embed onnxruntime_peer.py
	peerScript string
	//go:embed export.py
	exportScript string
)

type inputs = map[string]*tensor.Tensor

// model is a row of the table. Its inputs have the usual size for a step of 0, and a slightly larger one for each step more.
type model struct {
	name, size string
	published  string // the file, or else export.py makes it
	inputs     func(step int) inputs
}

func noise(shape ...int) *tensor.Tensor { return tensor.Rand(shape...).MulScalar(2).AddScalar(-1) }

func image(height, width, stride int) func(int) inputs {
	return func(step int) inputs { return inputs{"x": noise(1, 3, height, width+step*stride)} }
}

func speech(samples, width int, states ...string) func(int) inputs {
	return func(step int) inputs {
		in := inputs{"input": noise(1+step, samples), "sr": tensor.Scalar(int64(16000))}
		for _, name := range states {
			in[name] = noise(2, 1+step, width)
		}
		return in
	}
}

func tokens(step int) inputs {
	ids := tensor.Spec{}.RandInt(0, 30000, 1, 128+step)
	return inputs{"ids": ids, "mask": tensor.Spec{DType: tensor.Int64}.Ones(ids.Shape()...)}
}

var models = []model{
	{"ocr_detector", "640 × 640", "ocr/assets/ch_PP-OCRv4_det_infer.onnx", image(640, 640, 32)},
	{"ocr_recogniser", "48 × 320", "ocr/assets/ch_PP-OCRv4_rec_infer.onnx", image(48, 320, 8)},
	{"ocr_orientation", "48 × 192", "ocr/assets/ch_ppocr_mobile_v2.0_cls_infer.onnx", image(48, 192, 4)},
	{"silero_v6", "576 samples", "vad/dist/silero_vad_v6.onnx", speech(576, 128, "state")},
	{"silero_legacy", "1,536 samples", "vad/dist/silero_vad_legacy.onnx", speech(1536, 64, "h", "c")},
	{"mobilenet_v2", "224 × 224", "", image(224, 224, 4)},
	{"mobilenet_v3_small", "224 × 224", "", image(224, 224, 4)},
	{"efficientnet_b0", "224 × 224", "", image(224, 224, 4)},
	{"resnet18", "224 × 224", "", image(224, 224, 4)},
	{"resnet50", "224 × 224", "", image(224, 224, 4)},
	{"minilm", "128 tokens", "", tokens},
}

var (
	only       = flag.String("run", "", "`regexp` of the models' names")
	exports    = flag.String("exports", "", "`folder` that keeps the exported models for the next time")
	threads    = flag.Int("threads", 2, "threads of each side")
	rounds     = flag.Int("rounds", 9, "turns of each side; of each turn's median, the lowest counts")
	profile    = flag.Bool("profile", false, "print Adjoint's time by operation")
	cpuProfile = flag.String("cpuprofile", "", "`file` for a profile of Adjoint's side")

	python = cmp.Or(os.Getenv("ADJOINT_MODELS_PYTHON"), "python3")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	backends.SetThreads(*threads)
	if *exports == "" {
		*exports = must(os.MkdirTemp("", "exports"))
		defer func() { _ = os.RemoveAll(*exports) }()
	}
	if *cpuProfile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*cpuProfile))))
		defer pprof.StopCPUProfile()
	}
	chosen, peer := must(regexp.Compile(*only)), startPeer()
	fmt.Print("| Model | Input | Adjoint, ms | ONNX Runtime, ms | ONNX Runtime ÷ Adjoint | A new shape, in runs |\n|---|---|--:|--:|--:|--:|\n")
	product, count := 1.0, 0.0
	for _, m := range models {
		if chosen.MatchString(m.name) {
			product, count = product*m.measure(peer), count+1
		}
	}
	fmt.Printf("| Geometric mean | | | | %.2f | |\n", math.Pow(product, 1/count))
}

func (m model) path() string {
	if m.published != "" {
		return filepath.Join(os.Getenv("ADJOINT_PUBLISHED"), m.published)
	}
	path := filepath.Join(*exports, m.name+".onnx")
	if _, err := os.Stat(path); err != nil {
		export := exec.Command(python, "-W", "ignore", "-c", exportScript, *exports, m.name)
		export.Stderr = os.Stderr
		check(export.Run())
	}
	return path
}

// measure prints the model's row, and returns its ratio.
func (m model) measure(peer *peer) float64 {
	path, in := m.path(), m.inputs(0)
	loaded, expected := must(onnx.Load(path)), peer.open(path, in)
	seconds := func(in inputs) float64 {
		start := time.Now()
		must(loaded.Run(in))
		return time.Since(start).Seconds()
	}
	median := func(in inputs, runs int) float64 {
		times := make([]float64, runs)
		for i := range times {
			times[i] = seconds(in)
		}
		slices.Sort(times)
		return times[runs/2]
	}
	const turnSeconds = 0.05
	runs := max(int(turnSeconds/median(in, 5)), 3)
	m.compare(must(loaded.Run(in))[loaded.Outputs()[0].Name], expected)
	ours, theirs := math.Inf(1), math.Inf(1)
	for range *rounds {
		theirs, ours = min(theirs, peer.seconds(runs)), min(ours, median(in, runs))
	}

	// A new shape costs its first run, and all that the second takes beyond a later one.
	var costs []float64
	for step := 1; step <= 3; step++ {
		other := m.inputs(step)
		first, second, later := seconds(other), seconds(other), median(other, 5)
		costs = append(costs, (first+second-later)/later)
	}
	slices.Sort(costs)
	fmt.Printf("| %s | %s | %.3g | %.3g | %.2f | %.1f |\n", m.name, m.size, 1e3*ours, 1e3*theirs, theirs/ours, costs[1])
	if *profile {
		fmt.Println(runs, "runs:")
		fmt.Println(must(nn.Profile(func() error { median(in, runs); return nil })))
	}
	return theirs / ours
}

// compare sees to it that both sides do the same work.
func (m model) compare(y *tensor.Tensor, expected []float64) {
	largest, worst := 0.0, 0.0
	for i, value := range tensor.Values[float64](y) {
		largest, worst = max(largest, math.Abs(expected[i])), max(worst, math.Abs(value-expected[i]))
	}
	if y.NumElements() != len(expected) || !(worst <= 1e-3*largest+1e-6) {
		log.Fatalf("onnx: the outputs of %s differ by %g, and the largest is %g", m.name, worst, largest)
	}
}

// peer is onnxruntime_peer.py. It ends when this program does.
type peer struct {
	requests *json.Encoder
	answers  *json.Decoder
}

func startPeer() *peer {
	command := exec.Command(python, "-c", peerScript, strconv.Itoa(*threads))
	command.Stderr = os.Stderr
	p := &peer{json.NewEncoder(must(command.StdinPipe())), json.NewDecoder(must(command.StdoutPipe()))}
	check(command.Start())
	return p
}

// open loads a model, and returns the elements of its first output.
func (p *peer) open(path string, in inputs) (output []float64) {
	arrays := map[string]any{}
	for name, x := range in {
		arrays[name] = map[string]any{"values": tensor.Values[float64](x), "dtype": x.DType().String(), "shape": x.Shape()}
	}
	check(p.requests.Encode(map[string]any{"path": path, "inputs": arrays}))
	check(p.answers.Decode(&output))
	return output
}

func (p *peer) seconds(runs int) (median float64) {
	check(p.requests.Encode(runs))
	check(p.answers.Decode(&median))
	return median
}

func check(err error) {
	if err != nil {
		log.Fatal("onnx: ", err)
	}
}

func must[V any](value V, err error) V {
	check(err)
	return value
}
