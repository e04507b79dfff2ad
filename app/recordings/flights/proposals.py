"""Which string each clip probably shows, why, and what casts doubt on it. No database here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from app.assets.names import name_key
from app.recordings.flights.models import Clip
from app.recordings.flights.route import Route, RouteTower, Target, string_in
from app.recordings.flights.schemas import TagBasis
from app.recordings.flights.sources import Sources, start_s_of

LONGEST_SINGLE_CLIP_S = 60
VIDEO_SUFFIXES = ".mp4 .m4v .mov .avi .mkv .webm .mts .m2ts .ts .mpg .mpeg .mod .tod .dv .wmv .asf"


@dataclass
class Proposal:
    clip: Clip
    tower: RouteTower | None = None
    string: Target | None = None
    tower_from: TagBasis | None = None
    string_from: TagBasis | None = None
    doubt: str | None = None
    parts: list[dict[str, str]] = field(default_factory=list)
    """Where it could be cut."""


def is_video(clip: Clip) -> bool:
    return PurePosixPath(clip.filename).suffix.casefold() in VIDEO_SUFFIXES.split()


def propose(
    clips: Sequence[Clip],
    confirmed: Mapping[int, int | None],
    sources: Sources,
    route: Route,
    order: Sequence[str],
) -> list[Proposal]:
    """In the order of filming. `confirmed` gives strings by clip, and anchors the clips around."""
    times = {clip.id: sources.camera_time(clip) for clip in clips if is_video(clip)}
    by_clock = all(times.values())

    def filmed(clip: Clip) -> tuple[object, ...]:
        at = shown.timestamp() if by_clock and (shown := times.get(clip.id)) else 0
        whole = (not is_video(clip), at, name_key(clip.filename), clip.parent_id or clip.id)
        return (*whole, bool(clip.parent_id), start_s_of(clip), clip.id)

    proposals = [
        _on_its_own(clip, confirmed.get(clip.id), sources, route)
        for clip in sorted(clips, key=filmed)
    ]
    names = Counter(clip.filename for clip in clips if clip.counts and not clip.parent_id)
    for each in proposals:
        if names[each.clip.filename] > 1 and each.tower_from in (
            TagBasis.MANIFEST,
            TagBasis.POSITION,
        ):
            each.doubt = "Another file has the same name, so this tower may be the other's."
    walk, copies = _Walk(route, order), _likely_copies(clips)
    for each in proposals:
        if each.clip.id in copies and each.string_from is not TagBasis.PERSON:
            each.doubt = f"It seems to be a copy of {copies[each.clip.id].name}."
        elif each.clip.counts and is_video(each.clip):
            walk.visit(each)
        if each.clip.by_order and not each.clip.string_id:
            each.doubt = each.doubt or "The order has shifted since this was confirmed. Look again."
    walk.settle(walk.is_at_last_string)
    return proposals


def _likely_copies(clips: Sequence[Clip]) -> dict[int, Clip]:
    """Until both files are here to be compared, they are known by their size and fingerprint."""
    firsts: dict[object, Clip] = {}
    copies = {}
    for clip in sorted(clips, key=lambda clip: (len(clip.filename), clip.id)):
        if clip.fingerprint and clip.counts:
            first = firsts.setdefault((clip.size_bytes, clip.fingerprint), clip)
            if first is not clip and not (first.original_id and clip.original_id):
                copies[clip.id] = first
    return copies


def _on_its_own(clip: Clip, string_id: int | None, sources: Sources, route: Route) -> Proposal:
    if string_id:
        stop, target = route.by_string_id.get(string_id, (None, None))
        return Proposal(clip, stop, target, TagBasis.PERSON, TagBasis.PERSON)
    entry, track = sources.entry(clip) or {}, sources.track(clip)
    named, words = route.read_name(clip.filename)
    flown_to, doubt = route.nearest(sources.fixes(clip), bool(track and track.is_labelled))
    towers = {
        TagBasis.PERSON: route.by_id.get(clip.tower_id or 0),
        TagBasis.MANIFEST: route.by_id.get(entry.get("tower_id") or 0),
        # A long video's name says where it began.
        TagBasis.FILE_NAME: None if clip.parent_id and flown_to else named,
        TagBasis.POSITION: flown_to,
    }
    basis = next((basis for basis, stop in towers.items() if stop), None)
    proposal = Proposal(clip, towers[basis] if basis else None, tower_from=basis, doubt=doubt)
    if (tower := proposal.tower) and basis is TagBasis.PERSON:
        proposal.doubt = None
    elif basis is not TagBasis.MANIFEST and (unknown := route.unknown_tower_in(clip.filename)):
        proposal.doubt = f"The name says {unknown}, and this line has no such tower."
        return proposal
    elif tower and flown_to and flown_to is not tower:
        proposal.doubt = f"The drone was at {flown_to.name}, not {tower.name}."
    elif tower and basis is TagBasis.MANIFEST and named and named is not tower:
        proposal.doubt = f"The file's name says {named.name}, and the manifest {tower.name}."
    if tower:
        # What is said of a whole file's string is not true of each of its parts.
        listed = entry.get("string") if not clip.parent_id or entry.get("part") else None
        if listed and (string := tower.string_named(listed)):
            proposal.string, proposal.string_from = string, TagBasis.MANIFEST
        elif listed:
            proposal.doubt = f"The manifest says “{listed}”, which {tower.name} does not have."
        elif not clip.parent_id and (string := string_in(tower, words)):
            proposal.string, proposal.string_from = string, TagBasis.FILE_NAME
        elif named is tower and not clip.parent_id and route.looks_like_a_string(words):
            proposal.doubt = f"The name says {''.join(words).upper()}, which {tower.name} lacks."
    if not clip.parent_id:
        _offer_cuts(proposal, sources, route)
    return proposal


def _offer_cuts(proposal: Proposal, sources: Sources, route: Route) -> None:
    if listed := sources.listed_parts(proposal.clip):
        proposal.parts, proposal.doubt = listed, f"The manifest lists {len(listed)} parts of it."
    elif (track := sources.track(proposal.clip)) and len(track.hovers) > 1:
        stops = {
            span: stop
            for span in track.hovers
            if (stop := route.nearest(track.between(*span), track.is_labelled)[0])
        }
        if len(stops) < 2:
            return
        proposal.parts = [{"start_s": str(start), "end_s": str(end)} for start, end in stops]
        # A drone also drifts while it films one string, so a short clip at one tower stands.
        if len({*stops.values()}) > 1 or track.hovers[-1][1] > LONGEST_SINGLE_CLIP_S:
            proposal.doubt = f"The drone hovered in {len(stops)} places during it."


class _Walk:
    """Follows the shooting order from each clip to the next.

    One retake or one skipped string shifts every later guess. So a run of guesses is doubted
    unless it ends exactly where the next thing that is known begins.
    """

    def __init__(self, route: Route, order: Sequence[str]) -> None:
        self._route, self._order = route, order
        self._tower: RouteTower | None = None
        self._strings: list[Target] = []
        self._next = 0
        self._step = 1
        self._guesses: list[Proposal] = []

    @property
    def is_at_last_string(self) -> bool:
        return self._next == len(self._strings)

    def visit(self, proposal: Proposal) -> None:
        if proposal.tower is None:
            if proposal.doubt or not (tower := self._next_tower()):
                return
            proposal.tower, proposal.tower_from = tower, TagBasis.SHOOTING_ORDER
        elif proposal.tower is not self._tower:
            carried = any(each.tower_from is TagBasis.SHOOTING_ORDER for each in self._guesses)
            follows = not carried or self._next_tower() is proposal.tower
            self.settle(self.is_at_last_string and follows)
        if proposal.tower is not self._tower:
            self._enter(proposal.tower)
        if proposal.string is None:
            self._guess(proposal)
        elif proposal.string in self._strings:
            self.settle(self._strings.index(proposal.string) == self._next)
            self._next = self._strings.index(proposal.string) + 1

    def settle(self, fits: bool) -> None:
        for proposal in [] if fits else self._guesses:
            proposal.doubt = proposal.doubt or (
                "The clips here do not add up to the shooting order: a retake, or a skipped string?"
            )
        self._guesses = []

    def _next_tower(self) -> RouteTower | None:
        if self._tower is None or not self._strings:
            return None
        if self._next < len(self._strings):
            return self._tower
        number = self._tower.number + self._step
        return self._route.stops[number] if 0 <= number < len(self._route.stops) else None

    def _enter(self, tower: RouteTower) -> None:
        if self._tower:
            self._step = 1 if tower.number > self._tower.number else -1
        ordered = [string for name in self._order if (string := tower.string_named(name))]
        only = tower.strings if len(tower.strings) == 1 else []
        self._tower, self._strings, self._next = tower, ordered or only, 0

    def _guess(self, proposal: Proposal) -> None:
        if self._strings:
            if self._next < len(self._strings):
                proposal.string = self._strings[self._next]
                proposal.string_from = TagBasis.SHOOTING_ORDER
            self._next += 1
            self._guesses.append(proposal)
