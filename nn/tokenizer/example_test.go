package tokenizer_test

import (
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/nn/tokenizer"
)

func Example() {
	tok, err := tokenizer.Load("testdata/tokenizer.json")
	if err != nil {
		log.Fatal(err)
	}
	ids := tok.Encode("Gophers dig")
	fmt.Println(ids, tok.Decode(ids))
	// Output: [1 5 6 4 2] gophers dig
}

func ExampleTokenizer_EncodePair() {
	tok, err := tokenizer.Load("testdata")
	if err != nil {
		log.Fatal(err)
	}
	pair := tok.EncodePair("Who digs?", "Gophers dig", tokenizer.Options{MaxLength: 9})
	fmt.Println(pair.IDs)
	fmt.Println(pair.TypeIDs)
	// Output:
	// [1 3 4 6 2 5 6 4 2]
	// [0 0 0 0 0 1 1 1 1]
}

func ExampleStream() {
	tok, err := tokenizer.Load("testdata")
	if err != nil {
		log.Fatal(err)
	}
	stream := tok.NewStream(tok.Encode("Who"))
	for _, id := range []int{4, 6, 7} {
		fmt.Printf("%q ", stream.Add(id))
	}
	fmt.Printf("%q\n", stream.Flush())
	// Output: " dig" "s" "?" ""
}
