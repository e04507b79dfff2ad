"""Telling video from other files by their first bytes, without loading a decoder."""

_SIGNATURES = (
    b"\x1a\x45\xdf\xa3",  # Matroska and WebM
    b"\x00\x00\x01\xba",  # MPEG program stream: MPG, MOD, VOB
    b"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # ASF
)
_QUICKTIME_ATOMS = (b"ftyp", b"moov", b"mdat", b"free", b"skip", b"wide", b"pnot")
_TRANSPORT_SYNC = 0x47
TRANSPORT_PACKET_BYTES = (188, 192)
"""AVCHD camcorders (MTS) put four bytes of time before each packet."""


def is_video(head: bytes) -> bool:
    """Whether a file that starts with `head`, a kilobyte or more, is in a container we read."""
    return (
        head.startswith(_SIGNATURES)
        or (head[:4] == b"RIFF" and head[8:12] == b"AVI ")
        or (head[:3] == b"\x1f\x07\x00" and head[3:4] in (b"\x3f", b"\xbf"))  # DV
        or _is_quicktime(head)
        or any(_is_transport_stream(head, size) for size in TRANSPORT_PACKET_BYTES)
    )


def _is_quicktime(head: bytes) -> bool:
    # Atoms are named with words that a table's heading could hold, but text has no zero bytes.
    return head[4:8] in _QUICKTIME_ATOMS and 0 in head[:64]


def _is_transport_stream(head: bytes, packet_bytes: int) -> bool:
    first = packet_bytes - TRANSPORT_PACKET_BYTES[0]
    syncs = head[first::packet_bytes][:16]
    # The sync byte is the letter G, so also ask for the zero bytes of the opening tables.
    return len(syncs) >= 4 and set(syncs) == {_TRANSPORT_SYNC} and 0 in head[:1024]
