package interop_test

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor/interop"
)

func ExamplePow() {
	y, err := interop.Pow([][]float64{{1, 4, 6}, {2.3, 0.5, 0}}, 3.2)
	fmt.Printf("%.3f %v\n", y, err)
	// Output: [[1.000 84.449 309.089] [14.372 0.109 0.000]] <nil>
}

func ExampleApply() {
	y, err := interop.Apply(mat.NewVecDense(2, []float64{0.5, 1}), special.Erf)
	fmt.Printf("%T %.4f %v\n", y, y.RawVector().Data, err)
	// Output: *mat.VecDense [0.5205 0.8427] <nil>
}

func ExampleTo() {
	t, err := interop.From(mat.NewDense(2, 2, []float64{1, 2, 3, 4}).T())
	if err != nil {
		panic(err)
	}
	fmt.Println(interop.To[[][]int](t))
	// Output: [[1 3] [2 4]] <nil>
}
