// Command images measures a loader of JPEG files beside torchvision's, with the same number of workers,
// and prints a Markdown table. $ADJOINT_MODELS_PYTHON names a Python that has torchvision.
//
//	go run ./images [-data FOLDER] [-workers N] [-rounds N]
package main

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

//go:embed torchvision_peer.py
var script string

const batchSize, side = 16, 224

func cropped(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
	return vision.RandomFlip(g, vision.RandomResizedCrop(g, x, side, side, 0.08))
}

func normalized(x *tensor.Tensor) *tensor.Tensor {
	return vision.Normalize(x, []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225})
}

// The peer has the same pipelines, in the same order.
var pipelines = []struct {
	name      string
	transform vision.Transform
}{
	{"Decode only", func(_ *tensor.Generator, x *tensor.Tensor) *tensor.Tensor { return vision.CenterCrop(x, 8, 8) }},
	{"Decode, resized crop, flip, normalise", func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor { return normalized(cropped(g, x)) }},
	{"The same with colour jitter", func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
		return normalized(vision.ColorJitter(g, cropped(g, x), vision.Jitter{Brightness: 0.4, Contrast: 0.4, Saturation: 0.4, Hue: 0.1}))
	}},
}

func main() {
	log.SetFlags(0)
	root := flag.String("data", "", "`folder` with a folder of pictures for each class (default: made-up photos of ImageNet's size)")
	workers := flag.Int("workers", runtime.GOMAXPROCS(0), "goroutines, and processes of the peer")
	rounds := flag.Int("rounds", 3, "epochs of each loader, which take turns; the fastest counts")
	profile := flag.String("cpuprofile", "", "`file` for a profile of Adjoint's side")
	flag.Parse()
	if *root == "" {
		*root = must(os.MkdirTemp("", "photos"))
		defer func() { _ = os.RemoveAll(*root) }()
		writePhotos(filepath.Join(*root, "class"), 192)
	}
	folder := must(vision.ReadFolder(*root))
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	peer := exec.Command(cmp.Or(os.Getenv("ADJOINT_MODELS_PYTHON"), "python3"), "-c", script, *root, strconv.Itoa(*workers), strconv.Itoa(batchSize))
	peer.Stderr = os.Stderr
	requests, answers := must(peer.StdinPipe()), bufio.NewReader(must(peer.StdoutPipe()))
	check(peer.Start())
	peerRate := func(pipeline int, decoder string) (rate float64) {
		must(fmt.Fprintln(requests, pipeline, decoder))
		must(fmt.Fscanln(answers, &rate))
		return rate
	}

	fmt.Print("| Pictures a second | Adjoint | torchvision with Pillow | torchvision with `decode_image` | Adjoint ÷ the faster |\n|---|--:|--:|--:|--:|\n")
	for i, p := range pipelines {
		loader := must(data.NewLoader(folder.Dataset(p.transform), batchSize, data.Shuffle(1), data.Workers(*workers)))
		var ours, pillow, native float64
		for range *rounds {
			pillow, native = max(pillow, peerRate(i, "pillow")), max(native, peerRate(i, "native"))
			start := time.Now()
			for _, err := range loader.Batches(context.Background()) {
				check(err)
			}
			ours = max(ours, float64(len(folder.Files))/time.Since(start).Seconds())
		}
		fmt.Printf("| %s | %.0f | %.0f | %.0f | %.2f |\n", p.name, ours, pillow, native, ours/max(pillow, native))
	}
	check(requests.Close())
	check(peer.Wait())
}

// writePhotos makes pictures with detail at every scale, as photos have. Each takes about 100 kB, as ImageNet's do.
func writePhotos(folder string, count int) {
	const height, width, different = 375, 500, 8
	check(os.Mkdir(folder, 0o755))
	path := func(i int) string { return filepath.Join(folder, fmt.Sprint(i, ".jpg")) }
	for i := range different {
		x := tensor.Full(0.5, 3, height, width)
		for scale := 1; scale <= 128; scale *= 2 {
			h, w := height/scale, width/scale
			detail := tensor.Randn(1, h, w).MulScalar(0.02 + 0.0008*float64(scale)).Add(tensor.Randn(3, h, w).MulScalar(0.01))
			x = x.Add(vision.Resize(detail, height, width, vision.Bicubic))
		}
		check(vision.Write(path(i), x))
	}
	for i := different; i < count; i++ {
		check(os.WriteFile(path(i), must(os.ReadFile(path(i%different))), 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal("images: ", err)
	}
}

func must[V any](value V, err error) V {
	check(err)
	return value
}
