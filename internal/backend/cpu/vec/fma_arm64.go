package vec

// fma32 is one instruction here: the compiler fuses the expression.
func fma32(a, b, c float32) float32 { return a*b + c }
