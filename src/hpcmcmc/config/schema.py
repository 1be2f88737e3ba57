"""The sections and keys of `run.toml`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    ValidationInfo,
    model_validator,
)

MAX_WALKERS = 10_000
MAX_STEPS = 100_000_000
NAMED_NETWORKS = ("starter", "uclchem")


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    try:
        return (Path(info.context or ".") / path.expanduser()).resolve()
    except RuntimeError as error:  # ~ of an unknown user, or a loop of links
        raise ValueError(f"{path} leads nowhere ({error}). Give another path.") from error


def _network(name: str, info: ValidationInfo) -> str:
    return name if name in NAMED_NETWORKS else str(_beside_file(Path(name), info))


def _whole(value: Any) -> Any:
    """Let `steps = 2e4` mean what it says, though TOML reads it as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Move = Literal["de", "mixture", "snooker", "stretch"]
Whole = BeforeValidator(_whole)
FilePath = Annotated[Path, AfterValidator(_beside_file)]
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[float, Field(strict=True, gt=0)]
Count = Annotated[int, Field(strict=True, ge=0), Whole]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True
    )


class Range(Section):
    """A free parameter."""

    min: Number
    max: Number
    scale: Literal["log", "linear"] | None = None  # None: the parameter's usual one
    prior: Literal["uniform", "log-uniform", "normal", "log-normal"] | None = None
    mean: Number | None = None  # a log-normal's median
    sigma: Positive | None = None  # in dex for a log-normal
    step: Positive | None = None  # between grid nodes; in dex on a log scale
    values: list[Number] | None = None  # the grid nodes themselves


Setting = Annotated[
    Annotated[Number, Tag("<fixed>")] | Annotated[Range, Tag("<free>")],
    Discriminator(lambda value: "<free>" if isinstance(value, dict | Range) else "<fixed>"),
]


class Constraint(Section):
    """Limits on, or a measurement of, a quantity that follows from the parameters."""

    min: Number | None = None
    max: Number | None = None
    value: Positive | None = None
    error: Positive | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.value is None) != (self.error is None):
            raise ValueError("A measurement needs both value and error. Give the other.")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min is not below max. Swap them.")
        return self


class Priors(Section):
    column_density: Constraint | None = None  # H nuclei per cm2
    av: Constraint | None = None  # mag, with edge_av
    order: str | None = None  # the parameter that is higher in the second component


class ChemistrySettings(Section):
    engine: str = "builtin"
    network: Annotated[str, AfterValidator(_network)]
    cloud: Literal["collapse", "static"] = "collapse"
    h2_encounter_desorption: bool = True
    h2_desorption_limit: Positive = 1210.0  # K: the strongest binding that each route can break
    cr_desorption_limit: Positive = 1210.0
    uv_desorption_limit: Positive = 1e4
    history: bool = False  # also cache each integration's time history
    time_limit: Positive = 600.0  # seconds a model, for engines that run in a child process
    options: dict[str, Any] = {}  # passed to UCLCHEM, or to a user's engine


class RadiationSettings(Section):
    engine: str = "builtin"
    geometry: Literal["sphere", "lvg", "slab"] = "sphere"
    background: Positive | None = None  # K; None: the CMB at the source's redshift
    time_limit: Positive = 60.0
    options: dict[str, Any] = {}


class MoleculeSettings(Section):
    file: FilePath | None = None
    species: str | None = None  # in the network; None: read from the molecule's name
    isotope_ratio: Setting | None = None
    ortho_para: Setting | None = None
    a_e: Setting | None = None


class ObservationSettings(Section):
    lines: FilePath | None = None
    abundances: FilePath | None = None
    redshift: Annotated[Number, Field(ge=0, le=30)] = 0.0
    frequency_tolerance: Positive = 1.0  # MHz
    calibration: dict[str, Annotated[Number, Field(ge=0, le=1)]] = {}  # by telescope, a fraction


class SamplerSettings(Section):
    method: Literal["ensemble", "metropolis"] = "ensemble"
    walkers: Annotated[int, Field(strict=True, ge=1, le=MAX_WALKERS), Whole] = 32
    steps: Annotated[int, Field(strict=True, ge=1, le=MAX_STEPS), Whole] = 20_000
    burn_in: Count = 2000  # steps during which the sampler adapts
    stop_early: bool = True
    effective_size: Annotated[int, Field(strict=True, ge=1), Whole] = 1000  # that convergence needs
    moves: dict[Move, Positive] = {"de": 0.25, "mixture": 0.7, "snooker": 0.05}
    start: Literal["random", "informed"] = "random"
    grid: Literal["coarse", "fine", "none"] = "coarse"
    interpolation: Literal["simplex", "nearest"] = "simplex"
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**63), Whole] = 1
    checkpoint_interval: Positive = 60.0  # seconds


class SlurmSettings(Section):
    account: str | None = None
    partition: str | None = None
    nodes: Annotated[int, Field(strict=True, ge=1), Whole] = 1
    ranks: Annotated[int, Field(strict=True, ge=1), Whole] = 16
    time: str = "04:00:00"
    modules: list[str] = []
    mpi: str | None = None  # srun's --mpi
    max_requeues: Count = 20
    options: list[str] = []  # further sbatch options


class Config(Section):
    """A whole run, with every path made absolute."""

    output: FilePath = Path("output")
    cache: FilePath = Path("cache")
    chemistry: ChemistrySettings
    radiation: RadiationSettings = RadiationSettings()
    parameters: dict[str, Setting] = {}
    second_component: dict[str, Setting] = {}  # where it differs from the first
    molecules: dict[str, MoleculeSettings] = {}
    priors: Priors = Priors()
    observations: ObservationSettings = ObservationSettings()
    sampler: SamplerSettings = SamplerSettings()
    slurm: SlurmSettings = SlurmSettings()
    truth: dict[str, Number] = {}  # of mock data, to mark in figures

    _file: str = PrivateAttr("")

    @property
    def file(self) -> str:
        """Where this was read from, for messages."""
        return self._file
