package arch

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// gpt2 is the decoder of Radford and others (2019).
type gpt2 struct {
	Transformer struct {
		WTE, WPE *nn.Embedding
		Drop     *nn.Dropout
		H        []*gpt2Block
		LnF      *nn.LayerNorm
	}
	LMHead *nn.Linear

	limits Limits
}

type gpt2Block struct {
	Ln1  *nn.LayerNorm `nn:"ln_1"`
	Attn struct{ CAttn, CProj nn.Module }
	Ln2  *nn.LayerNorm `nn:"ln_2"`
	MLP  struct{ CFc, CProj nn.Module }

	heads      heads
	scale      float64 // of the scores, beyond the usual
	activation nn.Module
	dropout    *nn.Dropout
}

func newGPT2(b *Builder) Decoder {
	b.base = "transformer"
	requireCausal(b)
	vocabulary, width := b.size("vocab_size", 50257), b.size(b.either("n_embd", "hidden_size"), 768)
	hidden, length := b.size("n_inner", 4*width), b.size(b.either("n_positions", "max_position_embeddings"), 1024)
	heads := newHeads(width/b.divisor(b.either("n_head", "num_attention_heads"), 12, width, "n_embd"), b.rate("attn_pdrop", 0.1))
	heads.causal = true
	epsilon, activation := b.epsilon("layer_norm_epsilon", 1e-5), b.activation("activation_function", "gelu_new")

	m := new(gpt2)
	t := &m.Transformer
	t.WTE, t.WPE, t.Drop = b.embedding(vocabulary, width), b.embedding(length, width), nn.NewDropout(b.rate("embd_pdrop", 0.1))
	for layer := range b.depth(b.either("n_layer", "num_hidden_layers"), 12) {
		l := &gpt2Block{Ln1: b.layerNorm(width, epsilon), Ln2: b.layerNorm(width, epsilon), heads: heads, scale: 1, activation: activation}
		l.dropout = nn.NewDropout(b.rate("resid_pdrop", 0.1))
		l.Attn.CAttn, l.Attn.CProj = b.conv1D(width, 3*width), b.conv1D(width, width)
		l.MLP.CFc, l.MLP.CProj = b.conv1D(width, hidden), b.conv1D(hidden, width)
		if !b.Config.Bool("scale_attn_weights", true) {
			l.scale = math.Sqrt(float64(heads.features))
		}
		if b.Config.Bool("scale_attn_by_inverse_layer_idx", false) {
			l.scale /= float64(layer + 1)
		}
		t.H = append(t.H, l)
	}
	t.LnF, m.LMHead = b.layerNorm(width, epsilon), b.languageHead(t.WTE, "wte", true)
	m.limits = Limits{Vocabulary: vocabulary, Positions: length, Width: width, Blocks: len(t.H)}
	return m
}

func (m *gpt2) Limits() Limits { return m.limits }

func (m *gpt2) Logits(p *nn.Pass, ids *tensor.Tensor, r *Reading) *tensor.Tensor {
	r.begin(ids)
	t := &m.Transformer
	x := widened(t.WTE.Forward(p, ids)).Add(t.WPE.Forward(p, positions(ids, r.offset, m.limits.Positions)))
	return m.LMHead.Forward(p, t.LnF.Forward(p, through(p, t.H, t.Drop.Forward(p, x), r)))
}

func (l *gpt2Block) forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	all := l.heads.split(l.Attn.CAttn.Forward(p, l.Ln1.Forward(p, x)))
	count := all.Dim(2) / 3
	qkv := all.Split(2, count, count, count)
	q := r.wanted(qkv[0])
	if l.scale != 1 {
		q = q.MulScalar(l.scale)
	}
	x = r.wanted(x).Add(l.dropout.Forward(p, l.Attn.CProj.Forward(p, l.heads.attend(p, q, qkv[1], qkv[2], r))))
	h := l.activation.Forward(p, l.MLP.CFc.Forward(p, l.Ln2.Forward(p, x)))
	return x.Add(l.dropout.Forward(p, l.MLP.CProj.Forward(p, h)))
}

// conv1D is transformers' name for a Linear whose weight is [in, out]. It holds a Linear so that
// nn.AddLoRA finds it.
type conv1D struct{ nn.Linear }

// conv1D leaves the weight as it lies in the file, unless it is to be quantised, which goes by rows of [out, in].
func (b *Builder) conv1D(in, out int) nn.Module {
	l := nn.Linear{Weight: b.weight(in, out), Bias: b.weight(out)}
	if b.Bits == 0 {
		return &conv1D{l}
	}
	s := b.slotOf(l.Weight)
	s.layer, s.transposed = &l, true
	return &l
}

func (c *conv1D) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	y := x.MatMul(p.Use(c.Weight)).Add(p.Use(c.Bias))
	if adapter := (*train.Variable)(c.Weight).Adapter(); adapter != nil {
		y = y.Add(x.MatMul(p.Use((*nn.Parameter)(adapter.B))).MatMul(p.Use((*nn.Parameter)(adapter.A))))
	}
	return p.Report(c, y)
}
