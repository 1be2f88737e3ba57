import numpy as np
import pytest

from hpcmcmc.config.load import parse_config
from hpcmcmc.errors import InputError
from hpcmcmc.observations.dataset import Signals
from hpcmcmc.observations.read import read_datasets

SPECIES = (
    *("H", "H2", "CO", "CS", "SO", "OCS", "H2CS", "HCS+", "HCO+", "HCN", "HNC", "NH3", "N2H+"),
    *("H2O", "CH3OH", "#CO", "@CO", "#H2O", "@H2O", "#CH3OH"),
)


class Tables:
    """Reads tables given as text, and feeds their data sets made-up models."""

    def __init__(self, folder):
        self.folder = folder

    def read_all(self, lines=None, abundances=None, temperatures=(5, 20), **sections):
        observations = dict(sections.pop("observations", {}))
        for key, text in (("lines", lines), ("abundances", abundances)):
            if text is not None:
                (self.folder / f"{key}.csv").write_bytes(text.encode())
                observations[key] = f"{key}.csv"
        settings = {"chemistry": {"network": "starter"}, "observations": observations, **sections}
        return read_datasets(parse_config(settings, self.folder, "run.toml"), SPECIES, temperatures)

    def read(self, *tables, **settings):
        (dataset,) = self.read_all(*tables, **settings)
        return dataset

    def faults(self, *tables, **settings):
        with pytest.raises(InputError) as caught:
            self.read_all(*tables, **settings)
        return caught.value.faults

    @staticmethod
    def predict(dataset, t_r=1.0, abundances=1e-8, components=1, **parameters):
        """One point's rows. Each argument is broadcast over components."""

        def spread(values, *count):
            return np.broadcast_to(np.asarray(values, float), (1, components, *count))

        usual = {"density": 1e5, "radius": 0.05, "line_width": 1, "filling_factor": 1}
        signals = Signals(
            spread(t_r, len(dataset.transitions)),
            spread(abundances, len(dataset.abundances)),
            {name: spread(values) for name, values in (usual | parameters).items()},
        )
        return dataset.predict(signals)[0]

    @staticmethod
    def score(dataset, predicted, model_error=0.0):
        return dataset.log_likelihood(np.array([predicted], float), np.array([model_error]))[0]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return Tables(tmp_path_factory.mktemp("tables"))
