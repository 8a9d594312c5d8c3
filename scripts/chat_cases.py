"""Writes what transformers makes of conversations, for the tests of nn/pretrained/internal/chat.

    chat_cases.py nn/pretrained/internal/chat/testdata/cases.json    the templates below
    chat_cases.py OUT.json SOURCE...                                 those of model folders and .jinja files
"""

import json
import sys
from pathlib import Path

sys.modules["torch"] = None  # not needed, and slow to import

from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

TURNS = [
    [("user", "\u3000\x1c hé 你 <b>&\"'\\ {{ 1 }} 😀\xa0\x1f")],
    [("system", "Be brief.\n"), ("user", " hi "), ("assistant", "<think>\nhm\n</think>\n\nyo"), ("user", "and\r\nagain?")],
    [("user", ""), ("assistant", "<think>\nhm\n</think>\n\nyo")],
    [("user", "one"), ("user", "two")],
]
CONVERSATIONS = [
    dict(Messages=[dict(role=role, content=content) for role, content in turns], GenerationPrompt=i != 2, Variables=variables)
    for i, turns in enumerate(TURNS)
    for variables in ({}, dict(enable_thinking=False))[: 2 if i == 1 else 1]
]
TEMPLATES = [
    "{% for m in messages %}{% if loop.first and m.role != 'system' %}{{ '<|system|>\nHelp.\n' }}{% endif %}"
    "{{'<|' + m['role'] + '|>\\n' + m['content'] | trim + eos_token}}\n{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}\n",
    "{{ bos_token }}{% for m in messages %}\r\n  {% if (m.role == 'user') != (loop.index0 % 2 == 0) %}\r\n"
    "    {{ raise_exception('Roles must alternate') }}\r\n  {% endif %}\r\n[{{ m.content.strip() }}]\r\n{% endfor %}",
    "{% for m in messages %}{{ m.content.lstrip() }}|{{ m.content.rstrip( ) }}|{{ m.content|trim() }}|{{ m.content.strip('h ') }}{% endfor %}",
    "{{ 1 }}  {% if true %}a{% endif %}  {# it's #}\n \t{# c #}\n b {{- 2 -}} \n c\n  {%+ if true +%}\n d{% endif -%} \n e }} %}\n\n",
    "{{ '\\u00e9\\x41\\t\\d\\\\n\\'\\\n' }}{{ \"\\\"'|trim }}\" }}{{ {'a': {'b': [1, true, none]}}|tojson }}",
    "{% set a = 1 %}{% for m in messages %}{% if loop.first %}{% set a = a + 1 %}{% set b = 5 %}{% endif %}{% set m = m.role %}"
    "{{ a }}{{ b }}{{ m }}{% for i in range(2) %}{{ a }}{% set a = 9 %}{% endfor %}{% endfor %}{{ a }}",
    "{% set ns = namespace(n=0) %}{% for m in messages[::-1] %}{% set ns.n = ns.n + m.content|length %}"
    "{% if loop.index == 3 %}{% break %}{% endif %}{% endfor %}{{ ns.n }}{{ range(5, 0, -2)|join(',') }}",
    "{% macro down(n) %}{% if n %}{{ n }}{{ down(n - 1) }}{% endif %}{% endmacro %}{{ down(3) }}{% set x %} a\n{% endset %}{{ x }}",
    "a {% raw %}\n{{ it's }} {% if %}\n  {% endraw %}\nb{% generation %}c{% endgeneration %}",
    "{{ messages|tojson }}",
    "{{ tools is none }}{{ pad_token is defined }}{% if enable_thinking is false %}quick{% endif %}",
]


def case(source):
    """Renders a folder's or a file's template, or the template given."""
    out = dict(Texts=[], IDs=[])
    if source in TEMPLATES or source.endswith(".jinja"):
        out["Template"], tokenizer = source if source in TEMPLATES else Path(source).read_text(), None
    else:
        from transformers import AutoTokenizer

        out["Folder"], tokenizer = source, AutoTokenizer.from_pretrained(source, local_files_only=True)
    for c in CONVERSATIONS:
        options = dict(add_generation_prompt=c["GenerationPrompt"], **c["Variables"])
        try:
            if tokenizer:
                text = tokenizer.apply_chat_template(c["Messages"], tokenize=False, **options)
                out["IDs"].append(tokenizer.apply_chat_template(c["Messages"], return_dict=False, **options))
            else:
                text = render_jinja_template([c["Messages"]], chat_template=out["Template"], bos_token="<s>", eos_token="</s>", **options)[0][0]
        except TemplateError:
            text = None
        out["Texts"].append(text)
    return out


if __name__ == "__main__":
    cases = dict(Conversations=CONVERSATIONS, Cases=[case(source) for source in sys.argv[2:] or TEMPLATES])
    Path(sys.argv[1]).write_text(json.dumps(cases, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
