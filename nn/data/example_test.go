package data_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleLoader() {
	dataset, err := data.FromTensors(tensor.Zeros(5, 8), tensor.FromSlice([]int{0, 1, 1, 0, 1}))
	if err != nil {
		log.Fatal(err)
	}
	loader, err := data.NewLoader(dataset, 3, data.Shuffle(1))
	if err != nil {
		log.Fatal(err)
	}
	// Written this way, the loop also goes on correctly after loader.LoadState.
	for loader.Epoch() < 2 {
		for batch, err := range loader.Batches(context.Background()) {
			if err != nil {
				log.Fatal(err)
			}
			inputs, labels := batch.Tensors[0], batch.Tensors[1]
			fmt.Println(loader.Epoch(), inputs.Shape(), labels.Shape())
		}
	}
	// Output:
	// 0 [3 8] [3]
	// 0 [2 8] [2]
	// 1 [3 8] [3]
	// 1 [2 8] [2]
}

func ExampleEncoder() {
	table, err := data.ParseCSV(strings.NewReader(`Rents in March

Town;Area;Rent
Graz;40,5;610
Wien;60,5;1.050
Wien;;890
Graz;;700
`))
	if err != nil {
		log.Fatal(err)
	}
	encoder, err := data.NewEncoder(table, data.Exclude("rent"))
	if err != nil {
		log.Fatal(err)
	}
	x, err := encoder.Encode(table)
	if err != nil {
		log.Fatal(err)
	}
	rent, err := table.Numbers("rent")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(encoder.Features(), table.Missing())
	fmt.Println(tensor.Values[float64](x.Select(0, 0)), rent)
	// Output:
	// [Area Town=Wien Town=Graz] map[Area:2]
	// [-1 0 1] [610 1050 890 700]
}
