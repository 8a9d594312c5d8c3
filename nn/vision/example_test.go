package vision_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

var mean, std = []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}

// This is how a photo is prepared for a model that was trained on ImageNet.
func Example() {
	x, err := vision.Read("testdata/files/turned6.jpg")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.DType(), x.Shape())
	x = vision.CenterCrop(vision.ResizeShorter(x, 256, vision.Bilinear), 224, 224)
	x = vision.Normalize(x, mean, std)
	fmt.Println(x.DType(), x.Shape())
	// Output:
	// uint8 [3 19 13]
	// float32 [3 224 224]
}

func ExampleReadFolder() {
	root, _ := os.MkdirTemp("", "pets")
	defer func() { _ = os.RemoveAll(root) }()
	for _, class := range []string{"cat", "dog"} {
		_ = os.Mkdir(filepath.Join(root, class), 0o755)
		_ = vision.Write(filepath.Join(root, class, "1.jpg"), tensor.Rand(3, 48, 64))
	}

	folder, err := vision.ReadFolder(root)
	if err != nil {
		log.Fatal(err)
	}
	dataset := folder.Dataset(func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
		x = vision.RandomFlip(g, vision.RandomResizedCrop(g, x, 32, 32, 0.08))
		return vision.Normalize(x, mean, std)
	})
	loader, err := data.NewLoader(dataset, 64, data.Shuffle(1), data.Workers(4))
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range loader.Batches(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(folder.Classes, batch.Tensors[0].Shape(), batch.Tensors[1].Shape())
	}
	// Output: [cat dog] [2 3 32 32] [2]
}

// An image and its mask share one random region. Nearest keeps the mask's labels whole.
func ExampleRandomRegion() {
	x, err := vision.Read("testdata/files/colour.png")
	if err != nil {
		log.Fatal(err)
	}
	mask, err := vision.Read("testdata/files/palette.png", vision.Labels())
	if err != nil {
		log.Fatal(err)
	}
	region := vision.RandomRegion(tensor.NewGenerator(1), x, 0.5)
	x = vision.Resize(vision.Crop(x, region), 8, 8, vision.Bilinear)
	mask = vision.Resize(vision.Crop(mask, region), 8, 8, vision.Nearest)
	fmt.Println(x.Shape(), mask.Shape(), mask.DType())
	// Output: [3 8 8] [8 8] int64
}
