package vision

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// expected returns a file that scripts/vision_fixtures.py wrote.
func expected(t *testing.T, name string) map[string]*tensor.Tensor {
	t.Helper()
	tensors, err := tensorio.Read(filepath.Join("testdata", name+".safetensors"))
	require.NoError(t, err)
	return tensors
}

func fixture(name string) string { return filepath.Join("testdata", "files", name) }

func contentOf(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(fixture(name))
	require.NoError(t, err)
	return content
}

func mustRead(t *testing.T, name string, opts ...Option) *tensor.Tensor {
	t.Helper()
	x, err := Read(fixture(name), opts...)
	require.NoError(t, err)
	return x
}

func assertWithin(t *testing.T, want, got *tensor.Tensor, most float64, context ...any) {
	t.Helper()
	require.Equal(t, want.Shape(), got.Shape(), context...)
	require.Equal(t, want.DType(), got.DType(), context...)
	assert.LessOrEqual(t, want.Cast(tensor.Float64).Sub(got.Cast(tensor.Float64)).Abs().Max().Item(), most, context...)
}

func TestEveryFormOfAFileReadsAsPillowShowsIt(t *testing.T) {
	shown := expected(t, "files")
	files, err := os.ReadDir(fixture(""))
	require.NoError(t, err)
	require.Greater(t, len(files), 40)
	for _, file := range files {
		name := file.Name()
		t.Run(name, func(t *testing.T) {
			var levels float64
			if bytes.HasPrefix(contentOf(t, name), []byte("\xff\xd8")) || strings.HasPrefix(name, "lossy") {
				levels = 3 // Decoders may differ by 1 in brightness and in each colour difference, which counts 1.8 times.
			}
			want := toBytes(shown[name])
			assertWithin(t, want, mustRead(t, name, KeepAlpha()), levels)
			assertWithin(t, ToFloat(shown[name]), mustRead(t, name, KeepAlpha(), Float()), levels/255+1e-7)

			colours, alpha := ToFloat(shown[name]).Narrow(0, 0, 3), ToFloat(shown[name]).Narrow(0, 3, 1)
			onWhite := colours.Mul(alpha).Add(alpha.Neg().AddScalar(1))
			assertWithin(t, onWhite, ToFloat(mustRead(t, name)), (levels+0.501)/255)
			assert.Equal(t, []int{1, want.Dim(1), want.Dim(2)}, mustRead(t, name, Gray()).Shape())
		})
	}
}

func TestGrayAndLabels(t *testing.T) {
	shown := expected(t, "files")
	assertWithin(t, shown["colour.png grey"], mustRead(t, "colour.png", Gray()), 1)
	assertWithin(t, shown["grey.png"].Narrow(0, 0, 1), mustRead(t, "grey.png", Gray()), 0)
	assertWithin(t, shown["palette.png labels"].Cast(tensor.Int64), mustRead(t, "palette.png", Labels()), 0)
	assertWithin(t, shown["grey16.png"].Select(0, 0).MulScalar(65535).Round().Cast(tensor.Int64), mustRead(t, "grey16.png", Labels()), 0)
	_, err := Read(fixture("colour.png"), Labels())
	assert.ErrorContains(t, err, "this picture has colours")
}

func TestABrokenFileIsNamedWithTheCause(t *testing.T) {
	photo, drawing := contentOf(t, "colour420.jpg"), contentOf(t, "colour.png")
	changed := bytes.Clone(drawing)
	changed[len(changed)-20] ^= 1
	for cause, content := range map[string]string{
		"empty":                          "",
		"the jpeg file is cut short":     string(photo[:len(photo)-40]),
		"the png file is cut short":      string(drawing[:len(drawing)-5]),
		"the png file cannot be decoded": string(changed),
		"animated WebP":                  "RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x01\x00\x00",
		"HEIC":                           "\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic",
		"web page":                       "\ufeff\r\n<!DOCTYPE html><title>404</title>",
		"Git LFS":                        "version https://git-lfs.github.com/spec/v1\n",
		"not a JPEG, PNG":                "a shopping list",
	} {
		path := filepath.Join(t.TempDir(), "IMG 0001.jpg")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		_, err := Read(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, cause)
	}
	_, err := Read(fixture("absent.png"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestTooManyPixelsAreRefusedBeforeDecoding(t *testing.T) {
	huge := contentOf(t, "colour420.jpg")
	frame := bytes.Index(huge, []byte("\xff\xc0\x00\x11"))
	binary.BigEndian.PutUint32(huge[frame+5:], 60000<<16|50000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Decode(huge)
	runtime.ReadMemStats(&after)
	assert.ErrorContains(t, err, "50000×60000, more than the limit")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))

	mustRead(t, "colour.png", MaxPixels(13*19))
	_, err = Read(fixture("colour.png"), MaxPixels(13*19-1))
	assert.ErrorContains(t, err, "limit of 246 pixels")
}

func TestADamagedFileGivesAPictureOrAnError(t *testing.T) {
	files, err := os.ReadDir(fixture(""))
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range files {
		content := contentOf(t, file.Name())
		for range 8 {
			damaged := bytes.Clone(content)
			damaged[random.IntN(len(damaged))] = uint8(random.Uint32())
			if x, err := Decode(damaged, MaxPixels(1<<12)); err == nil {
				assert.Equal(t, 3, x.Dim(0), file.Name())
			}
		}
		if file.Name() != "two-pictures.jpg" && !strings.HasPrefix(file.Name(), "animated") {
			_, err := Decode(content[:len(content)/2])
			assert.Error(t, err, file.Name())
		}
	}
}

func TestAFrameKeepsItsPlaceOnTheCanvas(t *testing.T) {
	frame := image.NewPaletted(image.Rect(1, 0, 2, 1), color.Palette{color.Black})
	var content bytes.Buffer
	require.NoError(t, gif.EncodeAll(&content, &gif.GIF{Image: []*image.Paletted{frame}, Delay: []int{0}, Config: image.Config{Width: 3, Height: 1}}))
	x, err := Decode(content.Bytes(), Gray())
	require.NoError(t, err)
	assert.Equal(t, []uint8{255, 0, 255}, tensor.Values[uint8](x))
}

func TestFromImageAgreesWithEachPixelOfAnyPicture(t *testing.T) {
	for _, part := range []image.Rectangle{image.Rect(-1, -1, 6, 7), image.Rect(1, 1, 6, 7), image.Rect(3, 2, 4, 3)} {
		testPartOfEachKindOfPicture(t, part)
	}
}

func testPartOfEachKindOfPicture(t *testing.T, part image.Rectangle) {
	whole := image.Rect(-3, -2, 9, 8)
	source := image.NewNRGBA(whole)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source.Pix)
	var pictures []image.Image
	for _, p := range []draw.Image{
		image.NewGray(whole), image.NewGray16(whole), image.NewRGBA(whole), image.NewRGBA64(whole), image.NewNRGBA(whole),
		image.NewNRGBA64(whole), image.NewCMYK(whole), image.NewAlpha(whole), image.NewPaletted(whole, palette.Plan9),
	} {
		draw.Draw(p, whole, source, whole.Min, draw.Src)
		pictures = append(pictures, p)
	}
	for ratio := range chromaSteps {
		p := image.NewYCbCr(whole, ratio)
		copy(p.Y, source.Pix)
		for i := range p.Cb { // one colour, which interpolation leaves alone
			p.Cb[i], p.Cr[i] = 100, 150
		}
		pictures = append(pictures, p)
	}
	for _, p := range pictures {
		p = p.(interface {
			SubImage(image.Rectangle) image.Image
		}).SubImage(part)
		var want []float32
		for y := part.Min.Y; y < part.Max.Y; y++ {
			for x := part.Min.X; x < part.Max.X; x++ {
				r, g, b, a := p.At(x, y).RGBA()
				want = append(want, float32(r+0xffff-a), float32(g+0xffff-a), float32(b+0xffff-a))
			}
		}
		onWhite := tensor.FromSlice(want, part.Dy(), part.Dx(), 3).Permute(2, 0, 1).DivScalar(0xffff)
		assertWithin(t, onWhite, FromImage(p, Float()), 1.0/255, "%T %v", p, part)
	}
}

func TestWrittenPicturesReadBack(t *testing.T) {
	rgba, folder := mustRead(t, "alpha.png", KeepAlpha()), t.TempDir()
	path := filepath.Join(folder, "a.PNG")
	for channels, opts := range map[int][]Option{1: {Gray()}, 2: {Gray(), KeepAlpha()}, 3: nil, 4: {KeepAlpha()}} {
		x := rgba.Narrow(0, 0, channels)
		require.NoError(t, Write(path, ToFloat(x)))
		back, err := Read(path, opts...)
		require.NoError(t, err)
		assertWithin(t, x, back, 0, channels)
	}
	photo, grey := filepath.Join(folder, "a.jpg"), rgba.Narrow(0, 1, 1)
	require.NoError(t, Write(photo, grey))
	assert.ErrorContains(t, Write(photo, rgba), "no transparency")
	assert.ErrorContains(t, Write(photo, rgba.Unsqueeze(0)), "Grid joins a batch")
	assert.ErrorContains(t, Write(filepath.Join(folder, "a.svg"), rgba), `not ".svg"`)
	back, err := Read(photo, Gray())
	require.NoError(t, err)
	assertWithin(t, grey, back, 8)

	odd := tensor.FromSlice([]float64{-1, 2, math.NaN(), math.Inf(1), 0.5}, 1, 5)
	assert.Equal(t, []uint8{0, 255, 0, 255, 128}, ToImage(odd).(*image.Gray).Pix)
}

func TestColoursOutsideTheGamutAreClamped(t *testing.T) {
	p := image.NewYCbCr(image.Rect(0, 0, 1, 1), image.YCbCrSubsampleRatio444)
	for corner := range 27 {
		y, cb, cr := float64(corner%3*255/2), float64(corner/3%3*255/2), float64(corner/9*255/2)
		p.Y[0], p.Cb[0], p.Cr[0] = uint8(y), uint8(cb), uint8(cr)
		cb, cr = cb-128, cr-128
		for l, want := range map[*levels][]float64{ // the published forms of BT.601
			&fullLevels:  {y + 1.402*cr, y - 0.344136*cb - 0.714136*cr, y + 1.772*cb},
			&videoLevels: {1.164383*(y-16) + 1.596027*cr, 1.164383*(y-16) - 0.391762*cb - 0.812968*cr, 1.164383*(y-16) + 2.017232*cb},
		} {
			assertWithin(t, tensor.FromSlice(want, 3, 1, 1).Clamp(0, 255), l.planes(p).Cast(tensor.Float64), 0.501, p)
		}
	}
}
