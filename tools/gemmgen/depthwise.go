package main

// A block of a depthwise convolution is up to so many pixels by so many vectors of channels. Its
// pixels share each tap's weights, which halves the loads.
const blockPixels = 4

func blockVectors(m machine) int {
	if m.common().vectors > 16 {
		return 4
	}
	return 3
}

// weighBlocks emits out = Σ x·weight + bias, then ReLU, for strips of channels and the blocks along each.
func weighBlocks(m machine) {
	const left, blocks, strips, channel, tap, at, xStep, x, out, pointer = gp(0), gp(1), gp(2), gp(3), gp(4), gp(5), gp(6), gp(7), gp(8), gp(9)
	bytes := m.common().vectorBytes
	m.begin("weighBlocks", "blockArgs")
	forEachCase(m, "shape", blockVectors(m)*blockPixels, func(i int) {
		vectors, pixels := i/blockPixels+1, i%blockPixels+1
		sum := func(pixel, vector int) vreg { return vreg(pixel*vectors + vector) }
		weights := sum(pixels, 0)
		loadWeights := func() {
			for v := range vectors {
				m.loadVector(weights+vreg(v), pointer.at(v*bytes))
			}
		}
		eachSum := func(body func(sum vreg, vector int)) {
			for s := range weights {
				body(s, int(s)%vectors)
			}
		}
		addTap := func() {
			m.loadWord(at, tap.at(word))
			m.move(pointer, channel)
			m.addField(pointer, "weights")
			m.addScaled(pointer, pointer, at, 4)
			loadWeights()
			m.loadWord(at, tap.at(0))
			m.addScaled(pointer, x, at, 4)
			for pixel := range pixels {
				if pixel > 0 {
					m.addScaled(pointer, pointer, xStep, 1)
				}
				for v := range vectors {
					m.fmaMemory(sum(pixel, v), weights+vreg(v), pointer.at(v*bytes))
				}
			}
			m.advance(tap, 2*word)
		}
		block := func() {
			eachSum(func(s vreg, _ int) { m.zero(s) })
			m.load(tap, "taps")
			times(m, "tapCount", left, addTap)
			when(m, "bias", pointer, func() {
				m.addScaled(pointer, pointer, channel, 1)
				loadWeights()
				eachSum(func(s vreg, v int) { m.combine(addFloats, s, s, weights+vreg(v)) })
			})
			when(m, "relu", left, func() {
				m.zero(weights)
				eachSum(func(s vreg, _ int) { m.combine(maxFloats, s, weights, s) })
			})
			for pixel := range pixels {
				for v := range vectors {
					m.storeVector(out.at(v*bytes), sum(pixel, v))
				}
				m.addField(out, "outStep")
				m.addScaled(x, x, xStep, 1)
			}
		}
		m.load(channel, "channel")
		m.load(xStep, "xStep")
		times(m, "strips", strips, func() {
			m.move(x, channel)
			m.addField(x, "x")
			m.move(out, channel)
			m.addField(out, "out")
			times(m, "blocks", blocks, block)
			m.advance(channel, vectors*bytes)
		})
	})
}
