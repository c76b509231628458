"""Any text as LaTeX that needs no package, and shows that text."""

import re
import unicodedata

from harness.reports.formats import TICK

_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"} | {"λ": "lambda"}
_COMMANDS = """
    ≤leq ≥geq ≈approx ≠neq ≡equiv ∼sim ≃simeq ≪ll ≫gg ∝propto →to ←gets ↔leftrightarrow ↑uparrow ↓downarrow ⇒Rightarrow
    ±pm ∓mp ×times ✗times ⊕oplus ⊗otimes ⊙odot ∘circ ⋅cdot ★star ∈in ∉notin ⊂subset ⊆subseteq ∪cup ∩cap ∅emptyset
    ∞infty ∂partial ∇nabla ∑sum ∏prod √surd ⊥perp ∆Delta ℓell ϵepsilon ϕphi ςvarsigma
"""
_SYMBOLS = _GREEK | {letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}
_SYMBOLS |= {pair[0]: pair[1:] for pair in _COMMANDS.split()}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}"},
    **{"Ā": r"$\bar{A}$", "−": "$-$", "′": "$'$", TICK: r"\checkmark{}", "°": r"$^\circ$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "§": r"$^\mathsection$", "¶": r"$^\mathparagraph$"},
    **{symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()},
}


def latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, unicodedata.normalize("NFC", text))))


def _character(character: str) -> str:
    """Letters of other scripts are left to the paper's fonts. A symbol that LaTeX lacks shows its number."""
    if character in _LATEX or ord(character) < 0x100 or character in "€™":
        return _LATEX.get(character, character)
    if place := re.match("<(sub|super)>", unicodedata.decomposition(character)):
        return rf"\text{place[1]}script{{{latex_text(unicodedata.normalize('NFKC', character))}}}"
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        return latex_text(plain)
    is_symbol = unicodedata.category(character)[0] in "SC" or character == "\ufe0f"
    return f"{{[}}U+{ord(character):04X}{{]}}" if is_symbol else character
