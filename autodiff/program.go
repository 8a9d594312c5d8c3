package autodiff

import "github.com/adjoint-go/adjoint/tensor"

// Program is a function of any number of tensors, with any number of results.
type Program = func(xs ...*tensor.Tensor) []*tensor.Tensor
