package main

// flushed replaces a subnormal by zero. State that decays would otherwise stay subnormal for
// hundreds of steps, which some processors handle a hundred times more slowly.
func flushed(x V) V { return Select(Less(Abs(x), x.Type.MinNormal()), 0, x) }

// decayedGradient returns the weight, and the gradient plus decay times the weight.
func decayedGradient(k *Kernel) (w, grad V) {
	w, grad = k.In("w"), k.In("grad")
	decay := k.Scalar("decay")
	return w, FMA(decay, UnlessZero(w, decay), grad)
}

// average updates a state to keep·state + take·x and returns it.
func average(k *Kernel, state string, keep, take, x V) V {
	return flushed(FMA(keep, k.In(state), Mul(take, x)))
}

func init() {
	NewGroup("update", func(g *Group) {
		g.Kernel("SGD", "sets dst to w − rate·(grad + decay·w).", Floats, func(k *Kernel) {
			w, grad := decayedGradient(k)
			k.Out("dst", FNMA(k.Scalar("rate"), grad, w))
		})
		g.Kernel("Momentum", "is SGD along a velocity, which becomes momentum·velocity + take·grad.", Floats, func(k *Kernel) {
			momentum(k, false)
		})
		g.Kernel("Nesterov", "is Momentum along grad + momentum·velocity.", Floats, func(k *Kernel) { momentum(k, true) })

		g.Kernel("Adam", "updates the moments to keep·moment + take·grad or grad², and sets dst to\n"+
			"shrink·w − rate·mean/(correction·√square + epsilon).", Floats, func(k *Kernel) {
			w, grad := decayedGradient(k)
			mean := average(k, "mean", k.Scalar("keep1"), k.Scalar("take1"), grad)
			square := average(k, "square", k.Scalar("keep2"), Mul(k.Scalar("take2"), grad), grad)
			step := Div(mean, FMA(k.Scalar("correction"), Sqrt(square), k.Scalar("epsilon")))
			k.Out("dst", FNMA(k.Scalar("rate"), step, Mul(k.Scalar("shrink"), w)))
			k.Out("mean", mean)
			k.Out("square", square)
		})

		g.Kernel("RMSProp", "is a step of centred RMSProp with momentum. A takeMean of zero keeps a zero mean zero.", Floats, func(k *Kernel) {
			w, grad := decayedGradient(k)
			keep := k.Scalar("keep")
			square := average(k, "square", keep, Mul(k.Scalar("take"), grad), grad)
			mean := average(k, "mean", keep, k.Scalar("takeMean"), grad)
			deviation := Sqrt(Max(0, FNMA(mean, mean, square)))
			step := Div(grad, Add(deviation, k.Scalar("epsilon")))
			velocity := flushed(FMA(k.Scalar("momentum"), k.In("velocity"), step))
			k.Out("dst", FNMA(k.Scalar("rate"), velocity, w))
			k.Out("square", square)
			k.Out("velocity", velocity)
			k.Out("mean", mean)
		})
	})
}

func momentum(k *Kernel, nesterov bool) {
	w, grad := decayedGradient(k)
	velocity := average(k, "velocity", k.Scalar("momentum"), k.Scalar("take"), grad)
	step := velocity
	if nesterov {
		step = FMA(k.Scalar("momentum"), velocity, grad)
	}
	k.Out("dst", FNMA(k.Scalar("rate"), step, w))
	k.Out("velocity", velocity)
}
