package arch

// newQwen2 returns a Llama whose queries, keys and values have biases.
func newQwen2(b *Builder) Decoder {
	v := qwen(b)
	v.qkvBias = true
	return v.build(b)
}

// newQwen3 returns a Llama that normalises each head's queries and keys.
func newQwen3(b *Builder) Decoder {
	v, bias := qwen(b), b.Config.Bool("attention_bias", false)
	v.features, v.normHeads, v.qkvBias, v.outBias = 128, true, bias, bias
	return v.build(b)
}

// qwen returns what both versions share. Some of their layers may see only the latest keys.
func qwen(b *Builder) llamaVariant {
	window, firstSliding, kinds := 0, b.Config.Int("max_window_layers", 28, 0), b.Config.Strings("layer_types")
	if b.Config.Bool("use_sliding_window", false) && !b.Config.IsNull("sliding_window") {
		window = b.Config.Int("sliding_window", 4096, 1)
	}
	return llamaVariant{vocabulary: 151936, hidden: 22016, positions: 32768, groups: 32, window: func(layer int) int {
		switch {
		case kinds == nil && layer >= firstSliding:
			return window
		case kinds == nil:
		case layer >= len(kinds):
			b.Config.Fail("layer_types", "it needs an entry for each of num_hidden_layers")
		case kinds[layer] == "sliding_attention" && window > 0:
			return window
		case kinds[layer] != "full_attention":
			b.Config.Fail("layer_types", "only full_attention is supported, and sliding_attention with use_sliding_window and a sliding_window")
		}
		return 0
	}}
}
