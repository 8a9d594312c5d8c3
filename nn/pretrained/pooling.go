package pretrained

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/tensor"
)

// pooling makes one vector of a text's states, as sentence-transformers does.
type pooling struct {
	modes     []poolingMode // their results lie side by side
	normalize bool
}

type poolingMode struct {
	name, field string
	// pool takes states [texts, steps, width] and their weights [texts, steps, 1], which are 0 for padding and otherwise 1.
	pool func(states, present *tensor.Tensor) *tensor.Tensor
}

func weightedMean(states, weights *tensor.Tensor) *tensor.Tensor {
	return states.Mul(weights).Sum(1).Div(weights.Sum(1).MaximumScalar(1e-9))
}

var meanPooling = poolingMode{"mean", "pooling_mode_mean_tokens", weightedMean}

var poolingModes = []poolingMode{
	{"cls", "pooling_mode_cls_token", func(states, _ *tensor.Tensor) *tensor.Tensor { return states.Select(1, 0) }},
	{"max", "pooling_mode_max_tokens", func(states, present *tensor.Tensor) *tensor.Tensor {
		return states.MaskedFill(present.EqScalar(0), math.Inf(-1)).Max(1)
	}},
	meanPooling,
	{"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", func(states, present *tensor.Tensor) *tensor.Tensor {
		return weightedMean(states, present).Mul(present.Sum(1).Sqrt())
	}},
	{"weightedmean", "pooling_mode_weightedmean_tokens", func(states, present *tensor.Tensor) *tensor.Tensor {
		return weightedMean(states, present.CumSum(1).Mul(present))
	}},
	{"lasttoken", "pooling_mode_lasttoken", func(states, present *tensor.Tensor) *tensor.Tensor {
		return weightedMean(states, present.CumSum(1).Eq(present.SumKeep(1)).Cast(present.DType()).Mul(present))
	}},
}

// reduce pools states whose padding may be nil.
func (p pooling) reduce(states, padding *tensor.Tensor) *tensor.Tensor {
	present := states.Spec().Ones(states.Dim(0), states.Dim(1), 1)
	if padding != nil {
		present = present.MaskedFill(padding.Unsqueeze(-1), 0)
	}
	parts := make([]*tensor.Tensor, len(p.modes))
	for i, mode := range p.modes {
		parts[i] = mode.pool(states, present)
	}
	return tensor.Concat(1, parts...)
}

func (p pooling) finish(vectors *tensor.Tensor) *tensor.Tensor {
	if p.normalize {
		return vectors.Div(vectors.Norm(1).MaximumScalar(1e-12).Unsqueeze(1))
	}
	return vectors
}

// readPooling reads the files of sentence-transformers, some of which set how the reader treats a text.
func readPooling(f *folder.Folder, reader *textReader) (pooling, error) {
	const file = "modules.json"
	var modules []struct{ Type, Path string }
	if found, err := folder.Decode(f, file, &modules); err != nil || !found {
		return pooling{modes: []poolingMode{meanPooling}}, err
	}
	var p pooling
	for i, module := range modules {
		var err error
		class := module.Type[strings.LastIndex(module.Type, ".")+1:]
		switch known := strings.HasPrefix(module.Type, "sentence_transformers."); {
		case known && i == 0 && class == "Transformer" && path.Clean(module.Path) == ".":
			err = reader.readSentenceSettings(f)
		case known && i == 1 && class == "Pooling":
			p.modes, err = readModes(f, path.Join(module.Path, configFile), reader.prefix != "")
		case known && i == 2 && class == "Normalize":
			p.normalize = true
		default:
			err = fmt.Errorf("%s: module %d has the type %q and the path %q: that is not supported, only a Transformer in the folder itself, a Pooling and a Normalize, in that order",
				file, i, module.Type, module.Path)
		}
		if err != nil {
			return p, err
		}
	}
	if p.modes == nil {
		return p, fmt.Errorf("%s lists no Pooling", file)
	}
	return p, nil
}

func readModes(f *folder.Folder, file string, prompted bool) (modes []poolingMode, err error) {
	s, err := f.Settings(file)
	if err != nil {
		return nil, err
	}
	if s.Fields == nil {
		return nil, fmt.Errorf("modules.json lists a Pooling, but %s is missing", file)
	}
	for _, name := range s.Strings("pooling_mode") {
		i := slices.IndexFunc(poolingModes, func(mode poolingMode) bool { return mode.name == name })
		if i < 0 {
			s.Fail("pooling_mode", "that is not supported")
			break
		}
		modes = append(modes, poolingModes[i])
	}
	for _, mode := range poolingModes {
		if !s.Has("pooling_mode") && s.Bool(mode.field, false) {
			modes = append(modes, mode)
		}
	}
	if modes == nil {
		s.Fail(meanPooling.field, "no other mode is set either")
	}
	if prompted && !s.Bool("include_prompt", true) {
		s.Fail("include_prompt", "that is not supported with a default_prompt_name")
	}
	return modes, s.Err()
}

func (r *textReader) readSentenceSettings(f *folder.Folder) error {
	s, err := f.Settings("sentence_bert_config.json")
	if err != nil {
		return err
	}
	r.maxLength, r.lowerCase = s.Int("max_seq_length", r.maxLength, 1), s.Bool("do_lower_case", false)
	general, err := f.Settings("config_sentence_transformers.json")
	if err != nil {
		return err
	}
	general.Refuse("truncate_dim")
	if name, prompts := general.String("default_prompt_name", ""), general.Object("prompts"); name != "" {
		if r.prefix = prompts.String(name, ""); !prompts.Has(name) {
			general.Fail("default_prompt_name", "prompts has no such entry")
		}
	}
	return errors.Join(s.Err(), general.Err())
}
