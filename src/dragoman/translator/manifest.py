"""What `manifest.json` says about a model."""

from typing import Annotated

import msgspec

from dragoman.grammar.leave_one_out import ForcedReport
from dragoman.settings import HEAVIEST_WEIGHT, Settings, Technique
from dragoman.store.folder import Contents
from dragoman.text.conventions import Conventions
from dragoman.tune.tuner import Round

TRANSLATOR = "translation model"


class TrainingReport(msgspec.Struct, frozen=True):
    """What became of the bitext. The last five counts are pairs that were left out."""

    pairs_read: int
    pairs_used: int
    lexicon_entries: int
    target_text_lines: int
    tuning_lines: int
    empty: int
    too_long: int
    in_tuning_text: int
    untranslated: int
    misaligned: int
    suspect_lines: tuple[tuple[int, int], ...]  # the first and last line of each untranslated or misaligned stretch


class ModelManifest(Contents, frozen=True):
    made_by: str
    languages: tuple[str, str] | None
    # Of the source and the target. None if the text came tokenised, by a tokeniser that we do not know.
    conventions: tuple[Conventions, Conventions] | None
    settings: Settings
    weights: dict[str, Annotated[float, msgspec.Meta(ge=-HEAVIEST_WEIGHT, le=HEAVIEST_WEIGHT)]]
    techniques: tuple[Technique, ...] = ()  # that the settings came to
    tuning: tuple[Round, ...] = ()
    training: TrainingReport | None = None
    forced: ForcedReport | None = None  # by leave-one-out training
