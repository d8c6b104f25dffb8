"""Users' text in a file that a spreadsheet may open."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_cell(text: str) -> str:
    """The text, marked wherever a spreadsheet could take it for a formula."""
    # One that is set to semicolons starts a new cell at each.
    cells = " ".join(text.split()).split(";")
    return ";".join("'" * cell.lstrip(' "').startswith(_FORMULA_STARTS) + cell for cell in cells)
