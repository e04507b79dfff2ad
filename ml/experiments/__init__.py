"""The two papers' experiments, repeated on simulated data."""


def finding(claim: str, holds: bool, ours: str) -> str:
    return f"{'Reproduces' if holds else 'Does not reproduce'}: {claim}. Ours: {ours}."
