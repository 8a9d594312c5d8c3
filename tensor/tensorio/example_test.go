package tensorio_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// The file comes from torch.save({"model": model.state_dict(), "optimizer": ...}, path).
func ExampleRead() {
	tensors, err := tensorio.Read("testdata/checkpoint.pt")
	if err != nil {
		log.Fatal(err)
	}
	weight := tensors["model.0.weight"]
	fmt.Println(weight.DType(), weight.Shape())
	// Output: float32 [3 2]
}

func ExampleWrite() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	path := filepath.Join(dir, "weights.safetensors")
	err = tensorio.Write(path, map[string]*tensor.Tensor{"bias": tensor.FromSlice([]float32{1, 2.5})})
	if err != nil {
		log.Fatal(err)
	}
	tensors, err := tensorio.Read(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Values[float32](tensors["bias"]))
	// Output: [1 2.5]
}
