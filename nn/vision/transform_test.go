package vision

import (
	"fmt"
	"image"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

var filters = map[string]Filter{"bilinear": Bilinear, "bicubic": Bicubic, "nearest": Nearest}

func TestResizeMatchesTorchvision(t *testing.T) {
	results, cases := expected(t, "transforms"), 0
	for name, want := range results {
		if !strings.HasPrefix(name, "resize") {
			continue
		}
		cases++
		filter := filters[strings.Fields(name)[1]]
		x, most := results["noise"], 0.0
		if want.DType().IsFloat() {
			x, most = ToFloat(results["small"]), 2e-6
		}
		resize := func(x *tensor.Tensor) *tensor.Tensor { return Resize(x, want.Dim(1), want.Dim(2), filter) }
		assertWithin(t, want, resize(x), most, name)
		assertWithin(t, want.Select(0, 1), resize(x.Select(0, 1)), most, name)
		channelsLast := tensor.Stack(-1, x.Unbind(0)...).Permute(2, 0, 1)
		assertWithin(t, want, resize(channelsLast), most, name)

		program := func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{resize(xs[0])} }
		batch, wanted := tensor.Stack(0, x, x.Flip(0)), tensor.Stack(0, want, want.Flip(0))
		assertWithin(t, wanted, resize(batch), most, name)
		assertWithin(t, wanted, autodiff.Vmap(program)(batch)[0], most, name)
		compiled := autodiff.Compile(program)
		for i := range 4 {
			assertWithin(t, wanted.Select(0, i%2), compiled(batch.Select(0, i%2))[0], most, name)
		}
	}
	assert.Equal(t, 24, cases)
	assertWithin(t, results["shorter wide"], ResizeShorter(results["noise"], 9, Bilinear), 0)
	assertWithin(t, results["shorter tall"], ResizeShorter(results["noise"].Transpose(1, 2), 9, Bilinear), 0)
}

func TestBytesResizeAsFloatsDoAtAnySize(t *testing.T) {
	g := tensor.NewGenerator(1)
	for range 60 {
		x := toBytes(tensor.Spec{Generator: g}.Rand(2, 1+g.IntN(40), 1+g.IntN(90)))
		height, width := 1+g.IntN(40), 1+g.IntN(40)
		// Each of the two passes rounds by half a level, and the weights by a little more.
		assertWithin(t, Resize(ToFloat(x), height, width, Bilinear), ToFloat(Resize(x, height, width, Bilinear)), 1.1/255, x.Shape())
	}
}

func TestCropsColoursAndGridsMatchTorchvision(t *testing.T) {
	results := expected(t, "transforms")
	x := results["small"]
	for _, size := range [][2]int{{4, 5}, {2, 7}, {10, 13}, {8, 4}} {
		assertWithin(t, results[fmt.Sprint("centre ", size[0], size[1])], CenterCrop(x, size[0], size[1]), 0, size)
	}
	assertWithin(t, results["crop"], Crop(x, image.Rect(6, -2, 14, 3)), 0)
	for _, outside := range []image.Point{{-9, 0}, {0, 20}} {
		assertWithin(t, tensor.Spec{DType: tensor.Uint8}.Zeros(3, 2, 4), Crop(x, image.Rect(0, 0, 4, 2).Add(outside)), 0)
	}

	mean, std := []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}
	assertWithin(t, results["normalize"], Normalize(x, mean, std), 1e-6)
	assertWithin(t, ToFloat(x), Denormalize(results["normalize"], mean, std), 1e-6)

	for _, factor := range []float64{0.4, 1.7} {
		assertWithin(t, results[fmt.Sprint("brightness ", factor)], scaleBrightness(ToFloat(x), factor), 1e-6)
		// torchvision gives red a share of 0.2989, so that its shares do not add up to 1.
		assertWithin(t, results[fmt.Sprint("contrast ", factor)], scaleContrast(ToFloat(x), factor), 1e-4)
		assertWithin(t, results[fmt.Sprint("saturation ", factor)], scaleSaturation(ToFloat(x), factor), 1e-4)
	}
	for _, turns := range []float64{-0.5, -0.13, 0.31} {
		assertWithin(t, results[fmt.Sprint("hue ", turns)], turnHue(ToFloat(x), turns), 2e-6, turns)
	}

	var images []*tensor.Tensor
	for i := range 5 {
		images = append(images, x.Add(tensor.Scalar(uint8(i))))
	}
	assertWithin(t, results["grid"], Grid(tensor.Stack(0, images...), 3), 0)
}

func TestRandomCropsAndFlipsTakeEveryPlaceEvenly(t *testing.T) {
	const draws = 900
	g, x := tensor.NewGenerator(2), tensor.Arange(1, 10, 1).Reshape(1, 3, 3)
	middles, flips := map[float64]int{}, 0
	for range draws {
		middles[CenterCrop(RandomCrop(g, x, 3, 3, 1), 1, 1).Item()]++
		if flipped := RandomFlip(g, x); !flipped.Equal(x) {
			require.Equal(t, []int{3, 2, 1, 6, 5, 4, 9, 8, 7}, tensor.Values[int](flipped))
			flips++
		}
	}
	assert.InDelta(t, draws/2, flips, 60) // four standard deviations
	for value := 1.0; value <= 9; value++ {
		assert.InDelta(t, draws/9, middles[value], 38)
	}
}

func TestRandomRegionsKeepTheirBounds(t *testing.T) {
	g, x := tensor.NewGenerator(3), tensor.Zeros(1).Expand(3, 3000, 4000)
	least, most := 1.0, 0.0
	for range 300 {
		r := RandomRegion(g, x, 0.25)
		require.True(t, r.In(image.Rect(0, 0, 4000, 3000)), r)
		assert.InDelta(t, 0, math.Log(float64(r.Dx())/float64(r.Dy())), math.Log(4.0/3)+1e-3)
		area := float64(r.Dx()*r.Dy()) / 12e6
		least, most = min(least, area), max(most, area)
	}
	assert.InDelta(t, 0.26, least, 0.011)
	assert.Greater(t, most, 0.85)
	assert.Equal(t, image.Rect(494, 0, 506, 9), RandomRegion(g, tensor.Zeros(9, 1000), 0.9), "a panorama gets its middle")
}

func TestColorJitterSpansItsRange(t *testing.T) {
	g, grey := tensor.NewGenerator(4), tensor.Full(0.5, 1, 1, 1)
	least, most := 1.0, 0.0
	for range 200 {
		v := ColorJitter(g, grey, Jitter{Brightness: 0.4, Contrast: 0.3, Saturation: 0.9, Hue: 0.5}).Item()
		least, most = min(least, v), max(most, v)
	}
	assert.InDelta(t, 0.305, least, 0.00501)
	assert.InDelta(t, 0.695, most, 0.00501)

	x := mustRead(t, "colour.png")
	assertWithin(t, x, ColorJitter(g, x, Jitter{}), 0)
	for _, j := range []Jitter{{Brightness: 0.5}, {Contrast: 0.5}, {Saturation: 0.5}, {Hue: 0.3}} {
		got := ColorJitter(tensor.NewGenerator(5), x, j)
		assert.False(t, got.Equal(x), j)
		assertWithin(t, ColorJitter(tensor.NewGenerator(5), ToFloat(x), j), ToFloat(got), 0.501/255, j)
	}
}

func TestMisuseNamesTheOperationAndTheCause(t *testing.T) {
	x, one := tensor.Zeros(3, 4, 5), []float64{1}
	for cause, call := range map[string]func(){
		"Resize.*at least 1, not 0 and 2":      func() { Resize(x, 0, 2, Bilinear) },
		"Resize.*no filter 7":                  func() { Resize(x, 2, 2, 7) },
		"Resize.*not int64":                    func() { Resize(x.Cast(tensor.Int64), 2, 2, Bicubic) },
		"ResizeShorter.*ends in a height":      func() { ResizeShorter(tensor.Zeros(3), 2, Nearest) },
		"CenterCrop.*nil":                      func() { CenterCrop(nil, 2, 2) },
		"Crop.*at least 1":                     func() { Crop(x, image.Rectangle{}) },
		"RandomCrop.*do not fit":               func() { RandomCrop(nil, x, 7, 2, 1) },
		"RandomResizedCrop.*at least 1":        func() { RandomResizedCrop(nil, x, 0, 2, 1) },
		"RandomRegion.*not 8":                  func() { RandomRegion(nil, x, 8) },
		"ColorJitter.*not 4":                   func() { ColorJitter(nil, x.Transpose(0, 1), Jitter{}) },
		"ColorJitter.*Hue at most 0.5":         func() { ColorJitter(nil, x, Jitter{Hue: 20}) },
		"ColorJitter.*NaN":                     func() { ColorJitter(nil, x, Jitter{Contrast: math.NaN()}) },
		"Normalize.*2 means .* fit 3 channels": func() { Normalize(x, []float64{1, 2}, one) },
		"Normalize.*positive":                  func() { Normalize(x, one, []float64{0}) },
		"Grid.*a batch is":                     func() { Grid(x, 2) },
		"ToImage.*1 to 4 channels":             func() { ToImage(x.Permute(2, 1, 0)) },
		"FromImage.*no pixels":                 func() { FromImage(&image.Gray{}) },
	} {
		assert.Regexp(t, cause, tensor.Try(call))
	}
}
