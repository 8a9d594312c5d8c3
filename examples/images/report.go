package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/adjoint-go/adjoint/examples/internal/chart"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/nn/metrics"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

// logStep and logEpoch check no errors, since closing the board reports the first.
func (t *trainer) logStep(images *tensor.Tensor) {
	step := len(t.Losses)
	_ = t.board.Scalar("train/loss", step, t.Losses[step-1])
	_ = t.board.Scalar("train/rate", step, t.opt.Rate())
	if t.training.Remaining() == 0 {
		_ = t.board.Image("train/pictures", step, vision.Grid(images.Narrow(0, 0, min(images.Dim(0), 32)), 8))
	}
}

func (t *trainer) logEpoch(confusion *metrics.Confusion) {
	step, counts := len(t.Losses), confusion.Counts()
	_ = t.board.Scalar("test/accuracy", step, confusion.Accuracy())
	_ = t.board.Scalar("test/macro F1", step, confusion.MacroF1())
	_ = t.board.Image("test/confusion", step, counts.Div(counts.SumKeep(1).MaximumScalar(1)))
	for name, parameter := range nn.NamedParameters(t.model) {
		_ = t.board.Histogram("weights/"+name, step, parameter.Value())
	}
}

func report(w io.Writer, p *plan, confusion *metrics.Confusion) error {
	const mostColumns = 20
	table := confusion.Table(p.Classes...)
	if len(p.Classes) <= mostColumns {
		_, _ = fmt.Fprint(w, "\n", table, "\n")
	}
	_, err := fmt.Fprintf(w, "macro F1: %.4f\ntest accuracy: %.2f%%\n", confusion.MacroF1(), 100*confusion.Accuracy())
	return errors.Join(err,
		os.WriteFile(filepath.Join(p.folder, "confusion.txt"), []byte(table), 0o644),
		chart.Loss(filepath.Join(p.folder, "loss.png"), p.Losses),
		chart.Curve(filepath.Join(p.folder, "accuracy.png"), "Accuracy on the test pictures", "Epoch", "Percent", p.Accuracies),
	)
}

func predict(w io.Writer, p *plan, path string) error {
	var opts []vision.Option
	if p.Data == "" {
		opts = append(opts, vision.Gray())
	}
	x, err := vision.Read(path, opts...)
	if err != nil {
		return err
	}
	model := newModel(p)
	if err := checkpoint.LoadWeights(p.checkpoint(), model); err != nil {
		return err
	}
	scores, err := nn.Predict(model, p.frame(nil, x).Unsqueeze(0))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "prediction: %q (probability %.3f)\n", p.Classes[int(scores.ArgMax(1).Item())], scores.Softmax(1).Max().Item())
	return err
}
