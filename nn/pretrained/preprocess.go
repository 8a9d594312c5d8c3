package pretrained

import (
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

const (
	preprocessorFile = "preprocessor_config.json"
	maxSide          = 1 << 14
)

// preprocessing is the steps of an image processor. A size of zero leaves its step out.
type preprocessing struct {
	filter    vision.Filter
	size      image.Point
	shorter   int // in place of size, the length of the shorter side
	crops     []image.Point
	scale     float64
	mean, std []float64
}

func readPreprocessing(f *folder.Folder, family string) (p preprocessing, err error) {
	s, err := f.Settings(preprocessorFile)
	if err != nil {
		return p, err
	}
	if s.Fields == nil {
		return p, fmt.Errorf("the model has no %s", preprocessorFile)
	}
	field := "image_processor_type"
	if !s.Has(field) {
		field = "feature_extractor_type"
	}
	class := s.String(field, map[string]string{"vit": "ViT", "resnet": "ConvNext"}[family])
	class = strings.NewReplacer("ImageProcessor", "", "FeatureExtractor", "", "Fast", "", "Pil", "").Replace(class)
	const bilinear, bicubic = 2, 3 // Pillow's numbers
	defaults, known := map[string]struct{ side, resample int }{"ViT": {224, bilinear}, "DeiT": {256, bicubic}, "ConvNext": {384, bicubic}}[class]
	if !known {
		s.Fail(field, "that is not supported, only the processors of ViT, DeiT and ConvNext")
	}
	if s.Bool("do_resize", true) {
		if p.filter, known = map[int]vision.Filter{bilinear: vision.Bilinear, bicubic: vision.Bicubic}[s.Int("resample", defaults.resample, 0)]; !known {
			s.Fail("resample", "that is not supported, only 2 (bilinear) and 3 (bicubic)")
		}
		p.readSize(s, defaults.side, class == "ConvNext")
	}
	if s.Bool("do_center_crop", class == "DeiT") {
		p.crops = append(p.crops, readSides(s, "crop_size", 224))
	}
	s.Refuse("do_pad")
	p.scale, p.mean, p.std = 1, []float64{0}, []float64{1}
	if s.Bool("do_rescale", true) {
		p.scale = s.Positive("rescale_factor", 1.0/255)
	}
	if s.Bool("do_normalize", true) {
		p.mean, p.std = s.Floats("image_mean", 0.5), s.Floats("image_std", 0.5)
	}
	if slices.Contains(p.std, 0) {
		s.Fail("image_std", "it must not be 0")
	}
	return p, s.Err()
}

func (p *preprocessing) readSize(s *folder.Settings, side int, convNext bool) {
	if s.IsObject("size") {
		size := s.Object("size")
		size.Refuse("longest_edge", "max_height", "max_width")
		p.shorter = size.Int("shortest_edge", 0, 1)
	} else if convNext {
		p.shorter = s.Int("size", side, 1)
	}
	switch {
	case p.shorter == 0:
		p.size = readSides(s, "size", side)
	case convNext && p.shorter >= 384:
		p.size, p.shorter = image.Pt(p.shorter, p.shorter), 0
	case convNext:
		p.crops = []image.Point{{p.shorter, p.shorter}}
		p.shorter = int(float64(p.shorter) / s.Float("crop_pct", 224.0/256, 0.1, 10))
	}
	if max(p.shorter, p.size.X, p.size.Y) > maxSide {
		s.Fail("size", "no side may be longer than %d", maxSide)
	}
}

// readSides reads one number for a square, or a height and a width.
func readSides(s *folder.Settings, field string, side int) image.Point {
	var sides []int
	if s.IsObject(field) {
		sides = []int{s.Object(field).Int("height", 0, 1), s.Object(field).Int("width", 0, 1)}
	} else {
		sides = s.Ints(field, 1, side)
	}
	if len(sides) == 0 || len(sides) > 2 || slices.Min(sides) == 0 || slices.Max(sides) > maxSide {
		s.Fail(field, "it must give a height and a width of at most %d", maxSide)
		return image.Point{}
	}
	return image.Pt(sides[len(sides)-1], sides[0])
}

func (p preprocessing) apply(x *tensor.Tensor) *tensor.Tensor {
	if p.shorter > 0 {
		x = vision.ResizeShorter(x, p.shorter, p.filter)
	} else if p.size.X > 0 {
		x = vision.Resize(x, p.size.Y, p.size.X, p.filter)
	}
	for _, size := range p.crops {
		corner := image.Pt(x.Dim(2), x.Dim(1)).Sub(size).Div(2) // torchvision's CenterCrop rounds another way
		x = vision.Crop(x, image.Rectangle{Min: corner, Max: corner.Add(size)})
	}
	return vision.Normalize(x.Cast(tensor.Float32).MulScalar(p.scale), p.mean, p.std)
}
