"""params.yaml as a whole."""

from pathlib import Path
from typing import Any

from pydantic import Field

from evalstrata.core.config.audit import AuditConfig
from evalstrata.core.config.base import SafeName, Section
from evalstrata.core.config.calibrate import CalibrateConfig
from evalstrata.core.config.contamination import ContaminationConfig
from evalstrata.core.config.dedup import DedupConfig
from evalstrata.core.config.difficulty import DifficultyConfig
from evalstrata.core.config.pilot import PilotConfig
from evalstrata.core.config.release import ReleaseConfig
from evalstrata.core.config.report import ReportConfig
from evalstrata.core.config.sample import SampleConfig
from evalstrata.core.config.scoring import ScoringConfig
from evalstrata.core.config.sources import SourceConfig
from evalstrata.core.dag import STAGES
from evalstrata.core.yaml import read_yaml


class Params(Section):
    """Everything that decides a build, beside its input files."""

    release: ReleaseConfig
    sources: dict[SafeName, SourceConfig]
    dedup: DedupConfig = Field(default_factory=DedupConfig)
    contamination: ContaminationConfig = Field(default_factory=ContaminationConfig)
    difficulty: DifficultyConfig = Field(default_factory=DifficultyConfig)
    scoring: ScoringConfig = Field(default_factory=ScoringConfig)
    pilot: PilotConfig = Field(default_factory=PilotConfig)
    calibrate: CalibrateConfig = Field(default_factory=CalibrateConfig)
    sample: SampleConfig = Field(default_factory=SampleConfig)
    audit: AuditConfig = Field(default_factory=AuditConfig)
    report: ReportConfig = Field(default_factory=ReportConfig)

    def of_stage(self, stage: str) -> dict[str, Any]:
        """The params that a stage answers to, with defaults filled in."""
        everything = self.model_dump(mode="json", by_alias=True)
        chosen: dict[str, Any] = {}
        for section, _, key in (name.partition(".") for name in STAGES[stage].params):
            values = everything[section]
            chosen.setdefault(section, {}).update({key: values[key]} if key else values)
        return chosen


def load_params(path: Path) -> Params:
    return read_yaml(path, Params)
