"""The table of methods in docs/methods/README.md, from their files. Usage: python -m results.scripts.method_index"""

import ast
import re
from pathlib import Path

from harness.spec.published import method_files
from harness.spec.settings import find_method

PAGE = Path(__file__).parents[2] / "docs/methods/README.md"


def with_index(page: str) -> str:
    lines, family = ["| Name | Idea |", "|---|---|"], None
    for name, file in method_files().items():
        if file.family != family:
            family = file.family
            lines.append(f"| *{family}* | |")
        summary = (ast.get_docstring(ast.parse(find_method(name).path.read_bytes())) or "").partition("\n")[0]
        lines.append(f"| [`{name}`]({name}.md) | {summary.split(': ', 1)[-1].removesuffix('.')} |")
    return re.sub(r"(?<=<!-- methods -->\n).*?(?=<!-- end -->)", lambda _: "\n".join(lines) + "\n", page, flags=re.S)


if __name__ == "__main__":
    PAGE.write_text(with_index(PAGE.read_text("utf-8")), "utf-8")
