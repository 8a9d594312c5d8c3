module github.com/adjoint-go/adjoint/bench

go 1.26.0
