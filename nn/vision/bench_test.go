package vision

import (
	"bytes"
	"image/jpeg"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
)

// BenchmarkStages times each step from a photo to a model's input. bench/images compares the whole with torchvision.
func BenchmarkStages(b *testing.B) {
	g := tensor.NewGenerator(1)
	photo := toBytes(Resize(tensor.Spec{Generator: g}.Rand(3, 90, 120), 375, 500, Bicubic))
	var file bytes.Buffer
	require.NoError(b, jpeg.Encode(&file, ToImage(photo), &jpeg.Options{Quality: 90}))
	decoded, err := jpeg.Decode(bytes.NewReader(file.Bytes()))
	require.NoError(b, err)
	small := Resize(photo, 224, 224, Bilinear)
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"image/jpeg", func() { _, _ = jpeg.Decode(bytes.NewReader(file.Bytes())) }},
		{"FromImage", func() { FromImage(decoded) }},
		{"upright", func() { upright(photo, 6) }},
		{"RandomResizedCrop", func() { RandomResizedCrop(g, photo, 224, 224, 0.08) }},
		{"RandomFlip", func() { RandomFlip(g, small) }},
		{"ColorJitter", func() { ColorJitter(g, small, Jitter{0.4, 0.4, 0.4, 0.1}) }},
		{"Normalize", func() { Normalize(small, []float64{0.4, 0.5, 0.6}, []float64{0.2}) }},
	} {
		b.Run(stage.name, func(b *testing.B) {
			for b.Loop() {
				stage.run()
			}
		})
	}
}
