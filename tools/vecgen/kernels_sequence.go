package main

import "math"

func init() {
	NewGroup("rownorm", rowNormKernels)
	NewGroup("attention", attentionKernels)
	NewGroup("recurrence", recurrenceKernels)
}

func rowNormKernels(g *Group) {
	// The mean comes in two parts, since rounding it would swamp a small spread.
	standardized := func(k *Kernel) V {
		return Mul(Sub(Sub(k.In("x"), k.Scalar("mean")), k.Scalar("meanRest")), k.Scalar("scale"))
	}
	g.Kernel("RowSpread", "adds (x − mean)² in float64.", Floats, func(k *Kernel) {
		k.Sum("sum", Square(Sub(Widen(k.In("x")), k.ScalarAs(F64, "mean"))))
	})
	g.Kernel("RowNorm", "sets dst to z·weight + bias, where z is (x − mean − meanRest)·scale.", Floats, func(k *Kernel) {
		k.Out("dst", FMA(standardized(k), k.In("weight"), k.In("bias")))
	})
	g.Kernel("RowNormSums", "adds grad·z to ofWeight and grad to ofBias, and sums grad·weight and its product with z.", Floats, func(k *Kernel) {
		z, grad := standardized(k), k.In("grad")
		ofZ := Mul(grad, k.In("weight"))
		k.Out("ofWeight", FMA(grad, z, k.In("ofWeight")))
		k.Out("ofBias", Add(grad, k.In("ofBias")))
		k.Sum("sum", Widen(ofZ))
		k.Sum("dot", Widen(Mul(ofZ, z)))
	})
	g.Kernel("RowNormSlope", "sets dst to (grad·weight − offset − z·tilt)·scale.", Floats, func(k *Kernel) {
		z := standardized(k)
		centered := Sub(Mul(k.In("grad"), k.In("weight")), k.Scalar("offset"))
		k.Out("dst", Mul(FNMA(z, k.Scalar("tilt"), centered), k.Scalar("scale")))
	})
}

// normalExp returns eˣ for an x at which that is a normal number.
func normalExp(x V) V {
	r, biased := reduceByLn2(x, x.Type.Bias(), 0)
	return Mul(scaledExp(r, 1, x.Type.Epsilon()/4), powerOfTwo(biased))
}

// expLimit is nearly the greatest x at which eˣ and e⁻ˣ are normal.
func expLimit(t Type) float64 { return math.Floor(-math.Log(t.MinNormal())) - 1 }

func attentionKernels(g *Group) {
	g.Kernel("ScaleScores", "multiplies scores by scale, and returns the greatest.", Floats, func(k *Kernel) {
		score := Mul(k.In("scores"), k.Scalar("scale"))
		k.Out("scores", score)
		k.Max("peak", score)
	})
	g.Kernel("MaskScores", "sets scores to scores·scale + mask, and returns the greatest.", Floats, func(k *Kernel) {
		score := Add(Mul(k.In("scores"), k.Scalar("scale")), k.In("mask"))
		k.Out("scores", score)
		k.Max("peak", score)
	})
	g.Kernel("ExpScores", "sets scores to exp(scores − peak), or to zero where that is nearly subnormal, and returns the sum.", Floats, func(k *Kernel) {
		gap, least := Sub(k.In("scores"), k.Scalar("peak")), -expLimit(k.Type)
		e := Select(Less(gap, least), 0, normalExp(Max(least, gap)))
		k.Out("scores", e)
		k.Sum("sum", Widen(e))
	})
	g.Kernel("ScoreSlope", "multiplies weights by inverse, then sets grad to weights·(grad − dot)·scale.", Floats, func(k *Kernel) {
		weight := Mul(k.In("weights"), k.Scalar("inverse"))
		k.Out("weights", weight)
		k.Out("grad", Mul(weight, Mul(Sub(k.In("grad"), k.Scalar("dot")), k.Scalar("scale"))))
	})
}

// In these kernels ofX is the gradient in x. A gate's is that in the sum that its activation takes.
func recurrenceKernels(g *Group) {
	gateSlope := func(gate V) V { return Mul(gate, Sub(1, gate)) }
	tanhSlope := func(y V) V { return FNMA(y, y, 1) }

	g.Binary("SigmoidOfSum", "the sigmoid of x + y, or to zero where that is nearly subnormal", Floats, func(x, y V) V {
		exponent, limit := Neg(Add(x, y)), expLimit(x.Type)
		return Select(Greater(exponent, limit), 0, Div(1, Add(normalExp(Clamp(exponent, -limit, limit)), 1)))
	})
	g.Binary("TanhOfSum", "tanh(x + y)", Floats, func(x, y V) V { return Tanh(Add(x, y)) })
	g.Kernel("TanhCellSlope", "sets ofSum to ofState·(1 − state²).", Floats, func(k *Kernel) {
		k.Out("ofSum", Mul(k.In("ofState"), tanhSlope(k.In("state"))))
	})

	g.Kernel("LSTMStep", "advances an LSTM's memory and state by its gates.", Floats, func(k *Kernel) {
		input, forget, candidate, output := k.In("input"), k.In("forget"), k.In("candidate"), k.In("output")
		memory := FMA(forget, k.In("memory"), Mul(input, candidate))
		k.Out("state", Mul(output, Tanh(memory)))
		k.Out("memory", memory)
		k.Out("previous", k.In("memory"))
		k.Out("squashed", Tanh(memory))
	})
	g.Kernel("LSTMStateSlope", "passes the gradient ofState + ofStep to an LSTM's output gate, and adds the rest to ofMemory.", Floats, func(k *Kernel) {
		grad, output, squashed := Add(k.In("ofState"), k.In("ofStep")), k.In("output"), k.In("squashed")
		k.Out("ofOutput", Mul(Mul(grad, squashed), gateSlope(output)))
		k.Out("ofMemory", FMA(Mul(grad, output), tanhSlope(squashed), k.In("ofMemory")))
	})
	g.Kernel("LSTMMemorySlope", "passes ofMemory to an LSTM's other gates, and a step back.", Floats, func(k *Kernel) {
		grad, input, forget, candidate := k.In("ofMemory"), k.In("input"), k.In("forget"), k.In("candidate")
		k.Out("ofInput", Mul(Mul(grad, candidate), gateSlope(input)))
		k.Out("ofForget", Mul(Mul(grad, k.In("previous")), gateSlope(forget)))
		k.Out("ofCandidate", Mul(Mul(grad, input), tanhSlope(candidate)))
		k.Out("ofMemory", Mul(grad, forget))
	})

	g.Kernel("GRUStep", "advances a GRU's state, given the candidate's parts from the input and from the state.", Floats, func(k *Kernel) {
		reset, update, fromInput, fromState := k.In("reset"), k.In("update"), k.In("fromInput"), k.In("fromState")
		candidate := Tanh(FMA(reset, fromState, fromInput))
		gap := Sub(k.In("state"), candidate)
		k.Out("state", FMA(update, gap, candidate))
		k.Out("candidate", candidate)
		k.Out("gap", gap)
		k.Out("gated", Mul(reset, fromState))
	})
	g.Kernel("GRUStateSlope", "passes the gradient ofState + ofStep to a GRU's update gate and candidate, and the rest a step back.", Floats, func(k *Kernel) {
		grad, update := Add(k.In("ofState"), k.In("ofStep")), k.In("update")
		k.Out("ofUpdate", Mul(Mul(grad, k.In("gap")), gateSlope(update)))
		k.Out("ofCandidate", Mul(Mul(grad, Sub(1, update)), tanhSlope(k.In("candidate"))))
		k.Out("ofState", Mul(grad, update))
	})
	g.Kernel("GRUResetSlope", "passes ofCandidate to a GRU's reset gate and to the part that it gates.", Floats, func(k *Kernel) {
		grad, reset := k.In("ofCandidate"), k.In("reset")
		k.Out("ofReset", Mul(Mul(grad, k.In("gated")), Sub(1, reset)))
		k.Out("ofFromState", Mul(grad, reset))
	})
}
