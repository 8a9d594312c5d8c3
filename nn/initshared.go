package nn

// InitUniform is [Initializer.Uniform] on the shared stream.
func InitUniform(p *Parameter, low, high float64) { Initializer{}.Uniform(p, low, high) }

// InitNormal is [Initializer.Normal] on the shared stream.
func InitNormal(p *Parameter, mean, std float64) { Initializer{}.Normal(p, mean, std) }

// InitTruncatedNormal is [Initializer.TruncatedNormal] on the shared stream.
func InitTruncatedNormal(p *Parameter, mean, std, low, high float64) {
	Initializer{}.TruncatedNormal(p, mean, std, low, high)
}

// InitXavierUniform is [Initializer.XavierUniform] on the shared stream.
func InitXavierUniform(p *Parameter, gain float64) { Initializer{}.XavierUniform(p, gain) }

// InitXavierNormal is [Initializer.XavierNormal] on the shared stream.
func InitXavierNormal(p *Parameter, gain float64) { Initializer{}.XavierNormal(p, gain) }

// InitKaimingUniform is [Initializer.KaimingUniform] on the shared stream.
func InitKaimingUniform(p *Parameter, gain float64, fan Fan) {
	Initializer{}.KaimingUniform(p, gain, fan)
}

// InitKaimingNormal is [Initializer.KaimingNormal] on the shared stream.
func InitKaimingNormal(p *Parameter, gain float64, fan Fan) {
	Initializer{}.KaimingNormal(p, gain, fan)
}

// InitOrthogonal is [Initializer.Orthogonal] on the shared stream.
func InitOrthogonal(p *Parameter, gain float64) { Initializer{}.Orthogonal(p, gain) }
