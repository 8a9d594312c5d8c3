package arch

import (
	"cmp"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// llama is the decoder of Touvron and others (2023), which SmolLM, TinyLlama and Qwen share.
type llama struct {
	Model struct {
		EmbedTokens *nn.Embedding
		Layers      []*llamaBlock
		Norm        *nn.RMSNorm
	}
	LMHead *nn.Linear

	rotary rotary
	limits Limits
}

type llamaBlock struct {
	InputLayernorm *nn.RMSNorm
	SelfAttn       struct {
		QProj, KProj, VProj, OProj *nn.Linear
		QNorm, KNorm               *nn.RMSNorm // or nil
	}
	PostAttentionLayernorm *nn.RMSNorm
	MLP                    struct{ GateProj, UpProj, DownProj *nn.Linear }

	heads      heads
	activation nn.Module
}

// llamaVariant is what sets the families apart. The sizes are defaults.
type llamaVariant struct {
	vocabulary, hidden, positions int
	groups, features              int // 0 if they follow from the number of heads
	qkvBias, outBias, mlpBias     bool
	normHeads                     bool
	window                        func(layer int) int
}

func newLlama(b *Builder) Decoder {
	bias := b.Config.Bool("attention_bias", false)
	return llamaVariant{
		vocabulary: 32000, hidden: 11008, positions: 2048,
		qkvBias: bias, outBias: bias, mlpBias: b.Config.Bool("mlp_bias", false),
		window: func(int) int { return 0 },
	}.build(b)
}

func (v llamaVariant) build(b *Builder) *llama {
	b.base = "model"
	requireCausal(b)
	vocabulary, width, hidden := b.size("vocab_size", v.vocabulary), b.size("hidden_size", 4096), b.size("intermediate_size", v.hidden)
	queries := b.size("num_attention_heads", 32)
	if v.groups == 0 || b.Config.IsNull("num_key_value_heads") {
		v.groups = queries
	}
	groups := b.divisor("num_key_value_heads", v.groups, queries, "num_attention_heads")
	features := b.size("head_dim", cmp.Or(v.features, width/queries))
	heads := newHeads(features, b.rate("attention_dropout", 0))
	heads.causal = true
	epsilon, activation := b.epsilon("rms_norm_eps", 1e-6), b.activation("hidden_act", "silu")

	m := &llama{rotary: newRotary(b.Config, features, b.Config.Int("max_position_embeddings", v.positions, 1))}
	m.Model.EmbedTokens = b.embedding(vocabulary, width, b.padding(vocabulary)...)
	for layer := range b.depth("num_hidden_layers", 32) {
		l := &llamaBlock{InputLayernorm: b.rmsNorm(width, epsilon), PostAttentionLayernorm: b.rmsNorm(width, epsilon), heads: heads, activation: activation}
		l.heads.window = v.window(layer)
		a := &l.SelfAttn
		a.QProj, a.OProj = b.linear(width, queries*features, v.qkvBias), b.linear(queries*features, width, v.outBias)
		a.KProj, a.VProj = b.linear(width, groups*features, v.qkvBias), b.linear(width, groups*features, v.qkvBias)
		if v.normHeads {
			a.QNorm, a.KNorm = b.rmsNorm(features, epsilon), b.rmsNorm(features, epsilon)
		}
		l.MLP.GateProj, l.MLP.UpProj = b.linear(width, hidden, v.mlpBias), b.linear(width, hidden, v.mlpBias)
		l.MLP.DownProj = b.linear(hidden, width, v.mlpBias)
		m.Model.Layers = append(m.Model.Layers, l)
	}
	m.Model.Norm, m.LMHead = b.rmsNorm(width, epsilon), b.languageHead(m.Model.EmbedTokens, "embed_tokens", false)
	m.limits = Limits{Vocabulary: vocabulary, Positions: m.rotary.positions, Width: width, Blocks: len(m.Model.Layers)}
	return m
}

func requireCausal(b *Builder) {
	if !b.Config.Bool("is_causal", true) {
		b.Config.Fail("is_causal", "that is not supported")
	}
}

func (m *llama) Limits() Limits { return m.limits }

func (m *llama) Logits(p *nn.Pass, ids *tensor.Tensor, r *Reading) *tensor.Tensor {
	steps := r.begin(ids)
	x := widened(m.Model.EmbedTokens.Forward(p, ids))
	r.turns = m.rotary.turns(x.Spec(), r.offset, steps)
	return m.LMHead.Forward(p, m.Model.Norm.Forward(p, through(p, m.Model.Layers, x, r)))
}

func (l *llamaBlock) forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	a, h := &l.SelfAttn, l.InputLayernorm.Forward(p, x)
	q, k, v := l.heads.split(a.QProj.Forward(p, r.wanted(h))), l.heads.split(a.KProj.Forward(p, h)), l.heads.split(a.VProj.Forward(p, h))
	if a.QNorm != nil {
		q, k = a.QNorm.Forward(p, q), a.KNorm.Forward(p, k)
	}
	found := l.heads.attend(p, nn.Rotate(q, r.wanted(r.turns)), nn.Rotate(k, r.turns), v, r)
	x = r.wanted(x).Add(a.OProj.Forward(p, found))

	h = l.PostAttentionLayernorm.Forward(p, x)
	gate := l.activation.Forward(p, l.MLP.GateProj.Forward(p, h))
	return x.Add(l.MLP.DownProj.Forward(p, gate.Mul(l.MLP.UpProj.Forward(p, h))))
}
