"""Writes tokenizers, and what the tokenizers library makes of seeded random texts, for nn/tokenizer's tests.

    tokenizer_cases.py small nn/tokenizer/testdata/cases.json.gz     small tokenizers, for every stage
    tokenizer_cases.py published OUT.json.gz FILE...                 those under $ADJOINT_PUBLISHED, and further files

Both need SentencePiece's spm_train on the PATH. $TEXTS sets the number of texts for the second.
"""

import gzip
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from google.protobuf import empty_pb2, unknown_fields
from tokenizers import AddedToken, Regex, Tokenizer, trainers
from tokenizers import decoders as D, models as M, normalizers as N, pre_tokenizers as P, processors as T

WORDS = """the of and to in is that it was for on with as they be at one have this from tokenizer unbelievable running
Hello World THE DON'T don't I'm we'll they've he'd it's you're 'S 'LL 'ſ do not n't x=1 a_b 3.14159 1234567 2026 ... !!! ---- ?!
naïve café Straße İstanbul ǅ ΟΔΟΣ λόγος привет Україна שלום مرحبا नमस्ते क्षत्रिय বাংলা தமிழ் สวัสดี 你好 世界 日本語 こんにちは ｶﾞﾀｶﾅ 한국어 한
Tiếng Việt ﬁ ½ ① ㍿ Ａｂ ™ Å 😀 👩‍👩‍👧 🇯🇵 ❤️ ▁ ▁▁ Ġ ## ##ing <0x41> <unk> <s> </s> [MASK] [SEP] <mask> <|im_end|> <|endoftext|>
<|eot_id|> <think> <|im_ Word""".split()
SPACES = [" "] * 12 + [""] * 6 + ["  ", "   ", "\n", "\n\n", "\r\n", "\t", " \n ", "\xa0", "\u3000", "\x85", "\u2028", "\u200b", "\x1c", "\0"]
BLOCKS = [(0, 0x80), (0x20, 0x7F), (0x80, 0x250), (0x300, 0x370), (0x370, 0x530), (0x590, 0x700), (0x900, 0xE80), (0xF00, 0x1100),
          (0x1100, 0x1200), (0x1AB0, 0x2000), (0x2000, 0x2800), (0x3000, 0x3400), (0x4E00, 0xA000), (0xAC00, 0xD7A4),
          (0xF900, 0x10000), (0x10000, 0x12000), (0x1D000, 0x1FB00), (0x20000, 0x32000), (0xE0000, 0xE0200)]


def random_text(rng):
    def part():
        if rng.random() < 0.6:
            return rng.choice(WORDS) * rng.choice([1] * 9 + [3])
        block = rng.choice(BLOCKS)
        return "".join(chr(rng.randrange(*block)) for _ in range(rng.choice([1, 1, 2, 3, 5, 8] * 6 + [40])))

    return "".join(rng.choice(SPACES) + part() for _ in range(rng.randrange(1, 9))) + rng.choice(SPACES + [""] * 20)


def random_texts(seed, count):
    rng = random.Random(seed)
    return ["", " ", "  a", "\n", "a" + "\u0301\u0323" * 40] + [random_text(rng) for _ in range(count)]


def results(tokenizer, texts):
    """Returns the ids of each text, the text of those and of random ids, and pairs that are cut to a length."""
    rng, size = random.Random(1), tokenizer.get_vocab_size()
    ids = [tokenizer.encode(text).ids for text in texts]
    noise = [[rng.randrange(rng.choice([300, size + 3])) for _ in range(rng.randrange(1, 12))] for _ in texts]
    out = dict(ids=ids, noise=noise, decoded=[tokenizer.decode(i) for i in ids + noise], size=size, options=[])
    for i in range(min(len(texts) // 3, 100)):
        options = dict(MaxLength=rng.randrange(5, 60), NoSpecial=rng.random() < 0.3, Literal=rng.random() < 0.5)
        inputs = texts[3 * i : 3 * i + rng.choice([1, 2])]
        tokenizer.enable_truncation(options["MaxLength"])
        tokenizer.encode_special_tokens = options["Literal"]
        e = tokenizer.encode(*inputs, add_special_tokens=not options["NoSpecial"])
        out["options"].append(dict(texts=inputs, options=options, want=dict(IDs=e.ids, TypeIDs=e.type_ids)))
    return out


def assemble(model, normalizer=None, pre=None, post=None, decoder=None, added=()):
    t = Tokenizer(model)
    t.normalizer, t.pre_tokenizer, t.post_processor, t.decoder = normalizer, pre, post, decoder
    t.add_tokens([AddedToken(a, special=True, normalized=False) if isinstance(a, str) else a for a in added])
    return t


def sentencepiece(corpus, size, rules=None):
    """Trains SentencePiece, and returns its Unigram model and its Precompiled normalizer."""

    def fields(data, number):
        return [f.data for f in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data)) if f.field_number == number]

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "corpus").write_text("\n".join(corpus).replace("\0", ""), encoding="utf-8")
        flags = [f"--vocab_size={size}", "--hard_vocab_limit=false", "--character_coverage=0.995", "--num_threads=1"]
        if rules:
            codes = lambda text: " ".join(f"{ord(c):X}" for c in text)
            Path(folder, "rules").write_text("".join(f"{codes(a)}\t{codes(b)}\n" for a, b in rules.items()))
            flags.append("--normalization_rule_tsv=rules")
        training = subprocess.run(["spm_train", "--input=corpus", "--model_prefix=m", *flags], cwd=folder, capture_output=True)
        if training.returncode:
            sys.exit(training.stderr[-1000:].decode(errors="replace"))
        model = Path(folder, "m.model").read_bytes()
    score = lambda piece: struct.unpack("f", struct.pack("I", fields(piece, 2)[0]))[0]
    vocab = [(fields(piece, 1)[0].decode(), score(piece)) for piece in fields(model, 1)]
    return vocab, N.Precompiled(fields(fields(model, 3)[0], 2)[0])


def bert(model, **options):
    post = T.BertProcessing(("[SEP]", model.token_to_id("[SEP]")), ("[CLS]", model.token_to_id("[CLS]")))
    return assemble(model, N.BertNormalizer(**options), P.BertPreTokenizer(), post, D.WordPiece(), ["[UNK]", "[CLS]", "[SEP]", "[MASK]"])


def byte_level_families(model):
    plain, mask = P.ByteLevel(add_prefix_space=False), AddedToken("<mask>", lstrip=True, special=True, normalized=False)
    yield "gpt2", assemble(model, None, plain, T.ByteLevel(), D.ByteLevel(), ["<|endoftext|>"])
    yield "smollm2", assemble(model, None, P.Sequence([P.Digits(True), plain]), None, D.ByteLevel(), ["<|im_end|>"])
    yield "roberta", assemble(model, None, P.ByteLevel(), T.RobertaProcessing(("</s>", 2), ("<s>", 0)), D.ByteLevel(), ["<s>", "</s>", mask])


def unigram_families(vocab, precompiled):
    model, squeeze = M.Unigram(vocab, 0), N.Replace(Regex(" {2,}"), " ")
    post = T.TemplateProcessing("<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 1), ("</s>", 2)])
    added = ["<unk>", "<s>", "</s>", AddedToken("<mask>", lstrip=True, special=True, normalized=False)]
    yield "xlm-r", assemble(model, N.Sequence([precompiled, squeeze]), P.Metaspace(), post, D.Metaspace(), added)
    yield "older xlm-r", assemble(model, precompiled, P.Sequence([P.WhitespaceSplit(), P.Metaspace()]), post, D.Metaspace(), added)
    for scheme in "always", "first", "never":
        pre, decoder = P.Metaspace(prepend_scheme=scheme), D.Metaspace(prepend_scheme=scheme)
        yield "unigram " + scheme, assemble(model, N.Sequence([N.Nmt(), N.NFKC(), squeeze]), pre, post, decoder, added)


def published(files):
    folder = Path(os.environ["ADJOINT_PUBLISHED"])
    for path in [folder / name / "models/tokenizer.json" for name in ("llama2", "llama3", "qwen3")] + list(map(Path, files)):
        yield str(path), Tokenizer.from_file(str(path))
    yield from byte_level_families(M.BPE.from_file(str(folder / "gpt2/encoder.json"), str(folder / "gpt2/vocab.bpe")))
    pieces = M.WordPiece.from_file(str(folder / "bert/vocab.txt"), unk_token="[UNK]")
    yield "bert", bert(pieces)
    yield "cased bert", bert(pieces, lowercase=False)
    yield from unigram_families(*sentencepiece(random_texts(2, 2000), 12000))


def small():
    corpus = random_texts(2, 300) + WORDS * 5

    def train(model, pre, trainer, **options):
        t = assemble(model, None, pre)
        t.train_from_iterator(corpus, trainer(vocab_size=600, show_progress=False, **options))
        return t.model

    def copy(model, **changes):
        config = json.loads(Tokenizer(model).to_str())
        config["model"] |= changes
        return Tokenizer.from_str(json.dumps(config)).model

    spelled = train(M.BPE(), P.ByteLevel(), trainers.BpeTrainer, initial_alphabet=P.ByteLevel.alphabet())
    yield from byte_level_families(spelled)
    llama3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    post = T.Sequence([T.ByteLevel(), T.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 600)])])
    for name, pattern in ("llama3", llama3), ("qwen", llama3.replace("{1,3}", "")), ("another pattern", llama3.replace("3", "2")):
        pre = P.Sequence([P.Split(Regex(pattern), "isolated"), P.ByteLevel(add_prefix_space=False, use_regex=False)])
        yield name, assemble(copy(spelled, ignore_merges=True), N.NFC(), pre, post, D.ByteLevel(), ["<s>", AddedToken("你好 世")])

    byte_tokens = [f"<0x{b:02X}>" for b in range(256)]
    llama_decoder = D.Sequence([D.Replace("▁", " "), D.ByteFallback(), D.Fuse(), D.Strip(" ", 1, 0)])
    for name, split in ("llama2", True), ("merges across words", False):
        model = train(M.BPE(unk_token="<unk>"), P.Metaspace(split=split), trainers.BpeTrainer, limit_alphabet=90, special_tokens=["<unk>"] + byte_tokens)
        model = copy(model, byte_fallback=True, fuse_unk=True)
        yield name, assemble(model, N.Sequence([N.Prepend("▁"), N.Replace(" ", "▁")]), None, None, llama_decoder, ["<unk>", "<s>"])
    first = P.Metaspace(prepend_scheme="first", split=False)
    yield "newer llama2", assemble(model, None, first, None, llama_decoder, ["<s>"])
    yield "first after a strip", assemble(model, N.Strip(), first, None, D.Sequence([D.Fuse(), D.Metaspace(), D.Strip("e", 2, 0)]), ["<s>"])
    vocab = {token.replace("<0xE", "<0xe"): i for token, i in Tokenizer(model).get_vocab().items()}
    yield "some bytes missing", assemble(copy(model, vocab=vocab), None, first, None, llama_decoder)
    for fuse in True, False:
        yield f"fuse_unk {fuse}", assemble(copy(model, byte_fallback=False, fuse_unk=fuse), None, first)
    affixes = dict(continuing_subword_prefix="##", end_of_word_suffix="</w>")
    yield "affixes", assemble(train(M.BPE(**affixes), P.Whitespace(), trainers.BpeTrainer, limit_alphabet=90, **affixes), None, P.Whitespace())

    pieces = M.WordPiece(unk_token="[UNK]", max_input_chars_per_word=12)
    pieces = train(pieces, P.BertPreTokenizer(), trainers.WordPieceTrainer, limit_alphabet=120, special_tokens=["[UNK]", "[CLS]", "[SEP]"])
    yield "bert", bert(pieces)
    yield "cased bert", bert(pieces, lowercase=False, handle_chinese_chars=False)
    yield "bert with accents", bert(pieces, strip_accents=False, clean_text=False)

    rules = {"ﬁ": "fi", "½": "1/2", "e\u0301": "é", "Ａ": "A", "\xa0": " ", "\u3000": " ", "\r": " ", "\n": " ", "\x1c": "", "ｶ": "カ", "ｶﾞ": "ガ"}
    vocab, precompiled = sentencepiece(WORDS * 5 + [t for t in corpus if t.isascii()], 600, rules)
    yield from unigram_families(vocab, precompiled)
    yield "unigram with bytes", assemble(M.Unigram(vocab + [(b, 0.0) for b in byte_tokens], 0, True), precompiled, first, None, llama_decoder)

    # Each word ends in a token of its own here, so the ids show every byte and every cut.
    alphabet = P.ByteLevel.alphabet()
    revealing = M.BPE({c: i for i, c in enumerate(sorted(alphabet) + [c + "." for c in sorted(alphabet)])}, [], end_of_word_suffix=".")

    def reveal(normalizer=None, pre=(), added=()):
        return assemble(revealing, normalizer, P.Sequence([*pre, P.ByteLevel(add_prefix_space=False, use_regex=False)]), added=added)

    for n in N.NFC(), N.NFD(), N.NFKC(), N.NFKD(), N.Lowercase(), N.StripAccents(), N.Strip(left=False), N.Strip(right=False), N.Replace(Regex(r"^\s+|e$"), "_"):
        yield str(n), reveal(n)
    for p in P.Digits(), P.Punctuation("contiguous"), P.Whitespace(), P.WhitespaceSplit():
        yield str(p), reveal(pre=[p])
    for behavior in "removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous":
        yield behavior, reveal(pre=[P.Split(" ", behavior)])
        yield "inverted " + behavior, reveal(pre=[P.Split(Regex("[a-z]{1,2}"), behavior, invert=True)])
    yield "added tokens", reveal(N.Lowercase(), added=[
        "<|im_", "<|im_end|>", AddedToken("Word", single_word=True), AddedToken("the", lstrip=True, rstrip=True),
        AddedToken("</s>", rstrip=True, normalized=False), AddedToken("it", single_word=True, normalized=False)])


def main(kind, out, *files):
    texts = random_texts(3, 45) if kind == "small" else random_texts(4, int(os.environ.get("TEXTS", 300)))
    if kind == "published":
        rng = random.Random(5)
        texts += ["".join(rng.choices(letters, k=6000)) for letters in ("a", "ab", " ", " \n", "etaoinshr", "你好世界", ".-")]
    cases, models = [], []
    for name, tokenizer in small() if kind == "small" else published(files):
        case = dict(name=name)
        if os.path.isfile(name):
            case["path"] = name
        else:  # Reading rounds a Unigram's scores, so the results are those of the file. Each model is kept once.
            config = json.loads(tokenizer.to_str())
            tokenizer, model = Tokenizer.from_str(json.dumps(config)), config.pop("model")
            models += [model] * (model not in models)
            case |= dict(stages=config, model=models.index(model))
        cases.append(case | results(tokenizer, texts))
    data = json.dumps(dict(texts=texts, models=models, cases=cases), ensure_ascii=False, separators=(",", ":"))
    Path(out).write_bytes(gzip.compress(data.encode(), 9 if kind == "small" else 1, mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
