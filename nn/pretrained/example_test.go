package pretrained_test

import (
	"context"
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleLanguageModel_Chat() {
	ctx := context.Background()
	model, err := pretrained.LoadLanguageModel(ctx, "HuggingFaceTB/SmolLM2-360M-Instruct", pretrained.Quantized(8))
	if err != nil {
		log.Fatal(err)
	}
	messages := []pretrained.Message{{Role: "user", Content: "Why is the sky blue?"}}
	for piece, err := range model.Chat(ctx, messages, pretrained.MaxTokens(200), pretrained.Temperature(0.7)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(piece)
	}
}

func ExampleTextEncoder_Embed() {
	ctx := context.Background()
	model, err := pretrained.LoadTextEncoder(ctx, "testdata/encoder/bert")
	if err != nil {
		log.Fatal(err)
	}
	vectors, err := model.Embed(ctx, []string{"the cat sat on the mat", "a dog ran", "the park"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(vectors.Shape())
	// Output: [3 8]
}

// An encoder learns classes of one's own.
func ExampleNewHead() {
	tensor.Seed(1)
	ctx := context.Background()
	model, err := pretrained.LoadTextClassifier(ctx, "testdata/encoder/bert", pretrained.NewHead("cats", "dogs"))
	if err != nil {
		log.Fatal(err)
	}
	batch, err := model.Tokenize([]string{"the cat sat on the mat", "a dog ran", "a cat", "the dog sat"})
	if err != nil {
		log.Fatal(err)
	}
	classes, opt := tensor.FromSlice([]int{0, 1, 0, 1}), optim.NewAdam(nn.Parameters(model), 0.01)
	for range 100 {
		if _, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.CrossEntropy(model.Logits(p, batch), classes) }); err != nil {
			log.Fatal(err)
		}
	}
	logits, err := model.Classify(ctx, []string{"a dog ran", "a cat"})
	if err != nil {
		log.Fatal(err)
	}
	for _, class := range tensor.Values[int](logits.ArgMax(1)) {
		fmt.Println(model.Labels()[class])
	}
	// Output:
	// dogs
	// cats
}
