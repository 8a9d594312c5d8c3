package backends_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleGet() {
	backend, err := backends.Get("reference")
	if err != nil {
		panic(err)
	}
	storage, err := backend.CreateFromFlatArray([]int{1, 2, 3, 4}, []int{2, 2}, backends.Float64, backends.Device{})
	if err != nil {
		panic(err)
	}
	fmt.Println(storage.DType(), storage.Shape(), tensor.FromRaw(storage).Mean())
	// Output: float64 [2 2] 2.5
}

func ExampleSeedFromTime() {
	seed := backends.SeedFromTime() // log it, and the run can be repeated
	first := tensor.Rand(3)
	backends.Seed(seed)
	fmt.Println(first.Equal(tensor.Rand(3)))
	// Output: true
}

func ExampleSetThreads() {
	a := tensor.Randn(300, 300)
	onAllThreads := a.MatMul(a)

	backends.SetThreads(1) // leave the other cores to the rest of the program
	defer backends.SetThreads(0)
	fmt.Println(a.MatMul(a).Equal(onAllThreads))
	// Output: true
}
