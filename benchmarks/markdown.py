"""Tables as the docs hold them."""


def print_table(rows):
    """Each row maps the columns' titles to its cells."""
    print()
    for cells in (list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(map(_spell, cells)), "|", flush=True)


def _spell(cell):
    return ", ".join(f"{value} {key}" for key, value in cell.items()) if isinstance(cell, dict) else str(cell)
