"""Statistical machine translation for languages with little data."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from dragoman.align.model import Alignment, align_words
    from dragoman.errors import DragomanError, InputError, ModelError
    from dragoman.evaluation import Evaluation, Score, evaluate, evaluate_hypotheses
    from dragoman.lm.model import LanguageModel, LineScores, Perplexity, build_language_model, load_language_model
    from dragoman.settings import SearchSettings, Settings, TuningSettings, read_settings
    from dragoman.text.tokenizer import detokenize, tokenize
    from dragoman.training.moses import import_moses
    from dragoman.training.pipeline import train
    from dragoman.training.tuning import tune_model
    from dragoman.translator.model import Model, load
    from dragoman.translator.result import Translation

__all__ = [
    "Alignment",
    "DragomanError",
    "Evaluation",
    "InputError",
    "LanguageModel",
    "LineScores",
    "Model",
    "ModelError",
    "Perplexity",
    "Score",
    "SearchSettings",
    "Settings",
    "Translation",
    "TuningSettings",
    "align_words",
    "build_language_model",
    "detokenize",
    "evaluate",
    "evaluate_hypotheses",
    "import_moses",
    "load",
    "load_language_model",
    "read_settings",
    "tokenize",
    "train",
    "tune_model",
]

# Names are imported on first use, so that `dragoman --help` does not wait for Numba.
_EXPORTS = {
    "align.model": ("Alignment", "align_words"),
    "errors": ("DragomanError", "InputError", "ModelError"),
    "evaluation": ("Evaluation", "Score", "evaluate", "evaluate_hypotheses"),
    "lm.model": ("LanguageModel", "LineScores", "Perplexity", "build_language_model", "load_language_model"),
    "settings": ("SearchSettings", "Settings", "TuningSettings", "read_settings"),
    "text.tokenizer": ("detokenize", "tokenize"),
    "training.moses": ("import_moses",),
    "training.pipeline": ("train",),
    "training.tuning": ("tune_model",),
    "translator.model": ("Model", "load"),
    "translator.result": ("Translation",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
