"""The works behind a run's result."""

from hpcmcmc.storage.record import RunInfo

_MOVES = {
    "de": ("Nelson et al. (2013)", "the differential-evolution move"),
    "snooker": ("ter Braak & Vrugt (2008)", "the snooker move"),
    "stretch": ("Goodman & Weare (2010)", "the stretch move"),
}
_NETWORKS = {
    "starter": ("Keyte et al. (2023)", "the starter network's gas-phase rates, from UMIST"),
    "uclchem": ("The UMIST database (2022 release)", "the gas-phase rates of UCLCHEM's network"),
}


def citations(info: RunInfo) -> list[tuple[str, str]]:
    """Each work, and what the run took from it."""
    chemistry, radiation, sampler = (
        info.config.get(section, {}) for section in ("chemistry", "radiation", "sampler")
    )
    works = [
        (f"hpcmcmc {info.provenance.get('hpcmcmc', '')}".strip(), "this software"),
        ("Keil et al. (2022)", "inference over cached chemical and radiative-transfer models"),
        ("Makrymallis & Viti (2014)", "the high-density spread and the most probable mode"),
        ("Hyndman (1996)", "highest-density regions"),
    ]
    if info.method == "metropolis":
        works[2] = (works[2][0], f"the Metropolis proposal, {works[2][1]}")
    else:
        works.append(("Foreman-Mackey et al. (2013)", "emcee"))
        works += [_MOVES[move] for move in sampler.get("moves", ()) if move in _MOVES]
    if chemistry.get("engine") in ("builtin", "uclchem"):
        works.append(("Holdship et al. (2017)", "UCLCHEM's gas-grain model"))
        works.append(_NETWORKS.get(chemistry["network"], ("Your network's sources", "its rates")))
    if any(row.kind != "abundance" for row in info.observations):
        if radiation.get("engine") in ("builtin", "spectralradex"):
            works.append(("van der Tak et al. (2007)", "RADEX's escape-probability method"))
        works.append(("Schöier et al. (2005)", "LAMDA; also cite each molecule's collision rates"))
    return works
