"""A number in a sentence."""


def counted(number: int, one: str, many: str = "") -> str:
    """Such as "1 row is" and "2,000 rows are". Without `many`, that is `one` with an s."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
