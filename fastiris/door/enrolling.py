"""Live enrolment: one person's best templates, from a video."""

from collections.abc import Callable, Iterable

from fastiris.coarse.model import ModelLike
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.door import looks
from fastiris.door.looks import Lookout
from fastiris.door.tracks import FAKES, Scene, Track, View
from fastiris.enrolment.person import EyeGroup, eyes_to_add
from fastiris.enrolment.selection import KEPT_PER_EYE
from fastiris.errors import HINTS, ConflictError, NoIrisError
from fastiris.eye.inspector import Allow, as_allowed
from fastiris.inputs.images import ImageLike
from fastiris.pipeline import ExtractionOptions, templates_of

ENOUGH_IF_VARIED_S = 2.5  # of good looks; the first are seldom the best
ENOUGH_S = 4.0  # an eye that has not varied by then will not
LEAST_PAIRED_SHARE = 0.25  # of the frames show both eyes; or else they may be two people's, as one made way
ONE_AT_A_TIME = "the person in front of the camera changed; enrol one person, and one eye or pair of eyes, at a time"


def _eyes_of(track: Track) -> list[EyeGroup]:
    """Its good views, sorted into eyes by the rules of any enrolment."""
    templates = templates_of(view for view in track.views if view.doubt is None)
    if not templates:
        return []
    try:
        return eyes_to_add("", [], templates, templates[0].scheme)
    except ConflictError:
        raise ConflictError(ONE_AT_A_TIME) from None


def _progress(track: Track) -> float:
    """From 0 to 1, which is enough."""
    if track.conclusive_s < ENOUGH_IF_VARIED_S:
        return track.conclusive_s / ENOUGH_S
    if all(len(eye.new) >= KEPT_PER_EYE for eye in _eyes_of(track)):
        return 1.0
    return min(track.conclusive_s / ENOUGH_S, 1.0)


def _best_templates(scene: Scene) -> list[Template]:
    people = scene.people()
    if not people:
        raise NoIrisError("no usable iris: the video shows no eye; look into the camera", "not_an_eye")
    (track,) = people
    is_mostly_fake = 2 * sum(track.faults[reason] for reason in FAKES) > track.looks
    eyes = _eyes_of(track) if track.conclusive_s and not is_mostly_fake else []
    if len(eyes) > 1 and track.paired_looks < LEAST_PAIRED_SHARE * track.usable_frames:
        raise ConflictError(ONE_AT_A_TIME)
    if not eyes:
        advice = HINTS[track.chief_fault].lower().rstrip(".")
        raise NoIrisError(f"no usable iris: no frame of the video is good enough; {advice}", track.chief_fault)
    return [template.with_side(eye.side) for eye in eyes for template in eye.new[:KEPT_PER_EYE]]


def capture(
    frames: Iterable[ImageLike],
    fps: float | None = None,
    *,
    model: ModelLike = None,
    scheme: str | Scheme = "fastiris",
    allow: Allow = (),
    timeout_s: float = 60.0,
    on_frame: Callable[[View], object] | None = None,
) -> list[Template]:
    """Follow one person, and give the best varied templates of each eye, for `Gallery.enroll`. It keeps no frame.

    It returns as soon as it has enough, which takes three or four seconds of good frames. If the frames end sooner, it
    gives what it has.

    Parameters
    ----------
    frames, fps
        As for `visits`.
    model, scheme, allow
        As for `extract`.
    timeout_s : float
        Read no further than this, in the frames' time.
    on_frame : callable, optional
        Is called with a `View` of each frame that is looked at, which has the hint and the progress.

    Raises
    ------
    ConflictError
        If the person changed. To a camera that sees one eye at a time, the other eye is another person.
    NoIrisError
        If no frame was good enough, with the commonest reason.

    Examples
    --------
    >>> from fastiris import Gallery, synthetic
    >>> gallery = Gallery()
    >>> _ = gallery.enroll("ada", capture(synthetic.Visitor(1).frames(1), fps=30))
    >>> gallery.identify(gallery.extract(synthetic.eye(1, capture=2).image)).id
    'ada'
    """
    looks.require_video(frames, fps)
    options = ExtractionOptions(model, scheme, as_allowed(allow))
    lookout = Lookout()
    scene = Scene()
    start_s = None
    for time_s, frame in looks.timed(frames, fps):
        start_s = time_s if start_s is None else start_s
        if time_s - start_s > timeout_s:
            break
        if not lookout.wants(time_s, frame, looks.DECIDING if scene.tracks else looks.WAITING):
            continue
        look = lookout.look(time_s, frame, options)
        if look is None:
            continue
        track = scene.follow(look)
        if track and scene.establish(track) and scene.people_beside(track):
            raise ConflictError(ONE_AT_A_TIME)
        scene.remove_departed()
        progress = max((_progress(each) for each in scene.tracks if each.is_distinct), default=0.0)
        if on_frame:
            on_frame(View(look.pixels, look.fitness.eyes, scene.hint if progress < 1 else None, progress))
        if progress == 1:
            break
    return _best_templates(scene)
