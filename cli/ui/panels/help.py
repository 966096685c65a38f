"""The keys, and what the numbers on the screen mean."""

from itertools import zip_longest

from ..canvas import Line, box, label
from ..palette import ACCENT, HEADING

_MEANINGS = {
    "uncertain": "no emotion is likely enough to name",
    "arousal": "calm (-1) to worked up (+1); valence is unpleasant to pleasant",
    "base": "how well the speaker's usual voice is known; it grows with talk",
    "shift": "how far their motif is from usual, in standard deviations",
    "": "",
    "motif": "measures of two graphs of the sound, over recent utterances:",
    "visibility": "links moments that see each other over the waveform's peaks",
    "correlation": "links short stretches of the waveform by how alike they are",
    "degree": "all of the links, summed; energy is the same for plain links",
    "clustering": "how often a moment's neighbours are linked to each other",
    "density": "the share of possible links; mean also counts self-links",
    "modularity": "how cleanly the graph falls into separate groups",
    " ": "None is an emotion by itself: look for a change in one speaker.",
}
_TERM_WIDTH, _KEY_CELLS = 12, 36


def help_panel(keys: dict[str, str], width: int, height: int) -> list[Line]:
    """Whole at 80 by 24."""
    cells: list[Line] = [
        [(label(key, _TERM_WIDTH), "bold"), (label(caption, _KEY_CELLS - _TERM_WIDTH), "")]
        for key, caption in keys.items()
    ]
    blank: Line = []
    pairs = zip_longest(cells[::2], cells[1::2], fillvalue=blank)
    body = [left + right for left, right in pairs] if width >= 2 * _KEY_CELLS + 4 else cells
    meanings = [[(label(term, _TERM_WIDTH), ACCENT), (text, "")] for term, text in _MEANINGS.items()]
    return box([("help", HEADING)], [*body, [], *meanings], width, height)
