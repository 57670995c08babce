"""The `audit` section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evalstrata.core.config.base import IsoDate, Section
from evalstrata.core.config.dedup import EmbeddingsConfig
from evalstrata.core.config.review import ReviewConfig

Scale = Literal["nominal", "ordinal", "interval", "ratio"]
Weights = Literal["none", "linear", "quadratic"]
Cause = Literal["unclear_instructions", "knowledge_gap", "subjectivity"]
CheckName = Literal[
    "agreement",
    "agreement_by_stratum",
    "hard_less_reliable",
    "balance",
    "declared_domains",
    "empty_cells",
    "thin_cells",
    "missed_regions",
    "time_sensitive",
    "review",
    "doubtful_keys",
]


def _as_cell(value: object) -> object:
    return str(value) if isinstance(value, int | float) else value


def _as_section(value: object) -> object:
    return ({} if value else None) if isinstance(value, bool) else value


# Cells are read as text, and YAML reads `repeat: 0` as a number.
Cell = Annotated[str, BeforeValidator(_as_cell)]


class LabelsFile(Section):
    """How to read a file in data/annotations whose header does not say enough."""

    fields: dict[Literal["item_id", "annotator", "label", "question"], str] = {}
    """Our column names and theirs. `question` is a column that names what each row rates."""
    questions: list[Cell] = []
    """The columns that hold labels, where a row is one person's answers about one item."""
    annotators: list[Cell] = []
    """The columns that hold labels, where each annotator has a column."""
    name: str = "label"
    """What to call the question, where the file has only one. Files that share it are joined."""
    where: dict[str, Cell] = {}
    """Keep only the rows with these values, such as `{repeat: 0}`."""
    source: str | None = None
    """The source that its bare item ids belong to."""
    encoding: str = "utf-8"
    """Its text encoding, unless it starts with a byte-order mark."""


class LabelConfig(Section):
    """One question that annotators answered."""

    scale: Scale | None = None
    """The level of measurement. By default ordinal if `order` is given, else nominal."""
    order: list[Cell] = []
    """Every value of the scale, lowest first, used or not. An ordinal scale of words needs it."""
    weights: Weights | None = None
    """For Cohen's kappa. By default none if nominal, linear if ordinal, else quadratic."""
    blank: list[Cell] = []
    """Values that mean "no label", such as `skip`."""

    @model_validator(mode="after")
    def _weights_need_an_order(self) -> Self:
        if self.scale == "nominal" and self.weights not in (None, "none"):
            raise ValueError("weights need an ordered scale. Set scale to ordinal, or drop them")
        return self


class StrataConfig(Section):
    """How items are grouped for agreement."""

    by: str = "level"
    """`level`, or a score: a column of the labels (`lead_time`), or an item's field or signal."""
    quantiles: int = Field(3, ge=2, le=10)
    """Into how many equal groups a score is cut."""
    higher_is: Literal["harder", "easier"] = "harder"
    """Which way the score runs: time is higher on hard items, confidence on easy ones."""


class Overrule(Section):
    """A reviewer's verdict on why annotators disagree."""

    label: str = "label"
    """The question."""
    item: Cell | None = None
    """One item's id. Without it, the verdict covers the whole question."""
    cause: Cause
    """The source of the disagreement."""
    reason: str
    """How the reviewer knows."""


class AgreementConfig(Section):
    """Agreement between the annotators in data/annotations."""

    files: dict[str, LabelsFile] = {}
    """Reading hints, by file name or glob within data/annotations."""
    labels: dict[str, LabelConfig] = {}
    """Scales, by question. The question of a plain file is called `label`."""
    strata: StrataConfig = Field(default_factory=StrataConfig)
    repeats: Literal["draw", "first", "last"] = "draw"
    """Which rating counts when a person rated an item twice: a seeded draw, or by file order."""
    min_alpha: float = Field(0.667, ge=-1, le=1)
    """The lowest Krippendorff's alpha that passes, overall and in each stratum."""
    resamples: int = Field(2000, ge=200, le=20_000)
    """Bootstrap draws behind each interval."""
    seed: int = Field(17, ge=0)
    """Seeds those draws."""
    overrule: list[Overrule] = []
    """Reviewers' verdicts, which replace the inferred source of disagreement."""


class CoverageConfig(Section):
    """What the pool and the release cover."""

    domains: list[Cell] = []
    """The domains that the set is meant to cover."""
    max_ratio: float = Field(10, gt=1)
    """A field is unbalanced when its largest value has this many times its smallest's items."""
    min_cell: int = Field(5, ge=1)
    """A value with fewer released items than this at some level is a thin cell."""
    sparse_share: float = Field(0.1, gt=0, lt=1)
    """The share of each language's items, least dense first, that counts as the long tail."""
    min_region: float = Field(0.01, ge=0, le=1)
    """A region with no released item fails its check if it holds this share of the pool."""
    embeddings: Annotated[EmbeddingsConfig | None, BeforeValidator(_as_section)] = None
    """`true`, or a model as for dedup, to use in place of character n-grams.

    It needs the `embeddings` extra. Its `threshold` plays no part here.
    """


class TimelinessConfig(Section):
    """When the keys were last checked."""

    last_review: IsoDate | None = None
    """When the whole set was last reviewed, in quotes. An item's later `reviewed_on` wins."""
    review_months: int = Field(12, ge=1, le=1200)
    """How long a review lasts."""


class AuditConfig(Section):
    """Agreement, coverage and timeliness."""

    agreement: AgreementConfig = Field(default_factory=AgreementConfig)
    coverage: CoverageConfig = Field(default_factory=CoverageConfig)
    timeliness: TimelinessConfig = Field(default_factory=TimelinessConfig)
    review: ReviewConfig = Field(default_factory=ReviewConfig)
    block: list[CheckName] = []
    """Checks that must pass before publishing. One that cannot be measured blocks too."""
