package metrics_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/nn/metrics"
	"github.com/adjoint-go/adjoint/tensor"
)

func Example() {
	logits := tensor.FromSlice([]float32{
		3, 1, 0,
		0, 2, 0,
		2, 0, 1,
		0, 1, 4,
	}, 4, 3)
	labels := tensor.FromSlice([]int{0, 1, 2, 2})
	fmt.Println(metrics.Accuracy(logits, labels), metrics.TopKAccuracy(logits, labels, 2), metrics.AUC(logits.Softmax(1), labels))
	// Output: 0.75 1 1
}

func ExampleConfusion() {
	confusion := metrics.NewConfusion(2)
	logits, labels := tensor.FromSlice([]float32{-2, 0.5, 3, 1}), tensor.FromSlice([]int{0, 0, 1, 1})
	confusion.Add(logits.GtScalar(0), labels) // once for each batch
	fmt.Print(confusion.Table("healthy", "ill"))
	// Output:
	//   predicted  0  1  precision  recall     F1
	//     label 0  1  1      1.000   0.500  0.667  healthy
	//     label 1  0  2      0.667   1.000  0.800  ill
}
