"""A page's styles and ES modules as one HTML file, which may load nothing else."""

import base64
import hashlib
import re
from pathlib import Path
from string import Template
from urllib.parse import quote

_SHARED = Path(__file__).parent / "shared"
_IMPORT = re.compile(r'^@?import (?:\{[^}]*\} from )?"(.+)";\n', re.MULTILINE)
_HEAD = Template("""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="$policy">
<link rel="icon" href="data:image/svg+xml,$icon">
<style>$style</style>
<script type="module">$script</script>""")


def inline(page: Path, scripts: str = "", policy: str = "", **fields: str) -> bytes:
    """The HTML template `page`, with the .css and .js of its name in place of `$head`.

    `scripts` are further allowed sources of scripts, and `policy` further directives. `fields` must be HTML.
    """
    # The modules share one scope, so their top-level names must differ.
    script = re.sub(r"^export ", "", _with_imports(page.with_suffix(".js"), set()), flags=re.MULTILINE)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    head = _HEAD.substitute(
        policy="default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src 'unsafe-inline'; script-src 'sha256-{digest}' {scripts}; {policy}",
        icon=quote((_SHARED / "icon.svg").read_text("utf-8")),
        style=_with_imports(page.with_suffix(".css"), set()),
        script=script,
    )
    return Template(page.read_text("utf-8")).substitute(fields, head=head).encode()


def _with_imports(path: Path, seen: set[Path]) -> str:
    """The file's text, with each file that it imports in place of the first import of it."""
    path = path.resolve()
    if path in seen:
        return ""
    seen.add(path)
    return _IMPORT.sub(lambda match: _with_imports(path.parent / match[1], seen), path.read_text("utf-8"))
