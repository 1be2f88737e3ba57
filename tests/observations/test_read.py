"""Observation tables as people write them, and what is said about faulty ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcmcmc.errors import InputError
from hpcmcmc.observations import matching
from hpcmcmc.observations.sheet import MAX_ROWS
from hpcmcmc.observations.write import write_tables

HEADER = "molecule,frequency,value,error,unit"
CLEAN = f"""{HEADER},limit
HCO+,89.18852,1.25,0.125,K km/s,
o-H2CS,101.4778,0.5584,0.0117,K,
OCS,72.97678,0.05,0.01,K,upper
"""
UNTIDY = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs, BOM and CRLF": "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "capitals and spaces": CLEAN.upper().replace(",", " , "),
    "title and comments": f"L1544, 2018\n\n# molecule lines\n{CLEAN}\n#CS,97.98095,1,1,K,\n,,,,,\n",
    "commented header": f"# {CLEAN}",
    "names and signs": f"""{HEADER},remarks
OCS,72.97678,≤0.05,0.01,k,"weak, if there"
oH2CS,101.4778,(5.584 ± 0.117)×10⁻¹,,K,
hco^+,89188.52 MHz,1.25,10%,K.km/s,
""",  # noqa: RUF001
    "units in the header": """Species,Freq [MHz],Intensity,Err (%),Units,Upper limit
HCO+,89188.52,1250,10,mK km/s,no
o-H2CS,101477.8,558.4,11.7 mK,mK,no
OCS,72976.78,50,20,mK,yes
""",
    "aligned": """
molecule  note  frequency   value   error  unit    limit
--------  ----  ---------  ------  ------  ------  -----
HCO+             89.18852    1.25   0.125  K km/s
o-H2CS    a b    101.4778  0.5584  0.0117  K
OCS              72.97678    0.05    0.01  K       upper
""",
    "single spaces": """molecule frequency value error unit
HCO+ 89.18852 1.25 0.125 K km/s
o-H2CS 101.4778 0.5584 0.0117 K
OCS 72.97678 <0.05 0.01 K
""",
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_tables_mean_the_same(tables, form):
    assert tables.read(UNTIDY[form]).fingerprint == tables.read(CLEAN).fingerprint


@pytest.mark.parametrize("form", ["ecsv", "fixed_width", "fixed_width_two_line", "basic", "tab"])
def test_tables_that_astropy_writes(tables, tmp_path, form):
    table = Table.read(CLEAN, format="ascii.csv")
    if form == "ecsv":
        table["frequency"] *= 1e3
        table["frequency"].unit = "MHz"
    table.write(tmp_path / "table", format=f"ascii.{form}")
    assert tables.read((tmp_path / "table").read_text()).rows == tables.read(CLEAN).rows


@pytest.mark.parametrize(
    "change",
    [
        ("1.25", "1.26"),
        ("0.125", "0.12"),
        ("upper", "lower"),
        ("K km/s", "K"),
        ("72.97678", "85.1391"),
    ],
)
def test_the_fingerprint_follows_the_meaning(tables, change):
    assert tables.read(CLEAN.replace(*change)).fingerprint != tables.read(CLEAN).fingerprint


def test_the_frequencies_of_keil_et_al_match(tables):
    lines = {
        "CS": [97.98095],
        "SO": [86.09395, 99.29987, 109.2522],
        "OCS": [72.97678, 85.13910, 97.30121, 109.4631],
        "o-H2CS": [101.4778, 104.6170],
        "p-H2CS": [103.0405],  # 0.6 MHz from a weak line
    }
    rows = [f"{name},{f},1,0.1,K" for name in lines for f in lines[name]]
    found = tables.read("\n".join([HEADER, *rows])).rows
    assert [r.frequency for r in found] == pytest.approx(sum(lines.values(), []), abs=6e-5)  # noqa: RUF017
    assert found[-1].upper_energy == pytest.approx(9.9, abs=0.05)


def test_hyperfine_components_are_listed_and_then_summed(tables, shared):
    molecules = {"n2h+": {"file": str(shared / "data/lamda/n2h+_hfs.dat")}}
    (fault,) = tables.faults(f"{HEADER}\nN2H+,93.1762543,1,0.1,K", molecules=molecules)
    assert fault.message.count("93.176254 GHz (") == 3 and "93.176254..93.176254" in fault.message
    rows = "N2H+,93.176254..93.176254,1,0.1,K\nN2H+,93.17-93.18,1,0.1,K km/s"
    dataset = tables.read(f"{HEADER}\n{rows}", molecules=molecules)
    assert tables.predict(dataset) == pytest.approx([3, 15 * 1.064467])


@pytest.mark.parametrize(
    ("row", "column", "words"),
    [
        ("CS,97.98095,1,0,K", "error", "not above zero"),
        ("CS,97.98095,1,-0.1,K", "error", "not above zero"),
        ("CS,97.98095,1,,K", "error", "No error"),
        ("CS,97.98095,>1,,K", "error", "No error"),
        ("CS,97.98095,1,0.1 dex,K", "error", "value's unit"),
        ("CS,97.98095,NaN,0.1,K", "value", "not a finite number"),
        ("CS,97.98095,1.23(5),,K", "value", "one number"),
        ("CS,97.98095,1.2±0.3e-5,,K", "value", "power"),
        ('CS,97.98095,"1,234",0.1,K', "value", "1.234 or 1234"),
        ("CS,97.98095,1 mK,0.1,K", "unit", "two units"),
        ("CS,97.98095,1,0.1,furlong", "unit", "K km/s"),
        ("CS,97.98095,1,0.1,K (Ta*)", "unit", "main-beam"),
        ("CS,97.98095,1,0.1,Jy/beam", "unit", "needs a beam"),
        ("CS,97.98095,1e-20,1e-21,W/m2", "unit", "flux in a beam"),
        ("CS,97.98095,1e-8,1e-9,erg/s/cm2,25", "unit", "RADEX"),
        ("OCS,72.97678+85.1391,1,0.1,K", "unit", "peaks do not add"),
        ("OCS,72.97678/85.1391,1,0.1,ratio", "unit", "both lines"),
        ("Xy,97.98095,1,0.1,K", "molecule", "not a molecule"),
        ("H2CS,101.4778,1,0.1,K", "molecule", "o-H2CS or p-H2CS"),
        (",97.98095,1,0.1,K", "molecule", "every row"),
        ("CS,97.99,1,0.1,K", "frequency", "97.980953 GHz"),
        ("CS,97980.95,1,0.1,K", "frequency", "looks like MHz"),
        ("p-H2CS,103.040,1,0.1,K", "frequency", "several lines"),
        ("p-H2CS,103.040452,1,0.1,K,,20", "frequency", "several lines"),
        ("OCS,90..70,1,0.1,K", "frequency", "low..high"),
        ("OCS,72.97678+72.9768,1,0.1,K", "frequency", "twice"),
        ("CS/OCS,97.98095,1,0.1,K", "frequency", "pair up"),
        ("CS,97.98095,1,0.1,K,0", "beam", "FWHM"),
        ("CS,97.98095,1,0.1,K,0.0004", "beam", "degrees"),
        ("CS,97.98095,1 2,0.1,K", "value", "not a finite number"),
        ("CS,97.98095,1,0.1,K,,-1", "line_width", "out of range"),
        ("CS,97.98095,1,0.1,K,,,10", "calibration", "0.1 or 10%"),
        ("CS,97,98095,1,2,0,1,K,,,x", "", "decimal points"),
    ],
)
def test_a_fault_gives_its_place_and_remedy(tables, row, column, words):
    (fault,) = tables.faults(f"{HEADER},beam,line_width,calibration\n\nCO,115.2712,1,0.1,K\n{row}")
    assert (fault.file, fault.line, fault.key) == (str(tables.folder / "lines.csv"), 4, column)
    assert words in fault.message


def test_half_of_a_unit_cannot_fill_an_empty_column(tables):
    (fault,) = tables.faults("molecule frequency value error unit note\nCS 97.98095 1 0.1 K km/s")
    assert "5 cells" in fault.message


def test_all_faults_come_together(tables):
    faults = tables.faults(
        f"{HEADER}\nXy,1,nan,0,parsec\nCS,97.98095,1,0.1,K\nCS,97.98095,1,0.1,K\nCS,5,1,1,K",
        "species,value,error\nC60,1e-9,1e-10",
    )
    assert {(fault.line, fault.key) for fault in faults} == {
        *((2, key) for key in ("molecule", "value", "error", "unit", "species")),
        *((4, ""), (5, "frequency")),
    }


@pytest.mark.parametrize(
    ("header", "words"),
    [
        (f"{HEADER},line_widht", "Did you mean line_width"),
        ("molecule,frequncy,value,error,unit", "Did you mean frequency"),
        ("molecule,value,error,unit,other", "no frequency column"),
        ("molecule,frequency,flux,intensity,error", "could each be the value"),
    ],
)
def test_faulty_headers(tables, header, words):
    (fault,) = tables.faults(f"{header}\nCS,97.98095,1,0.1,K")
    assert fault.line == 1 and words in fault.message


def test_settings_that_disagree_with_the_table(tables):
    table = f"{HEADER},telescope\nCS,97.98095,1,0.1,K,IRAM"
    key, row = sorted(
        tables.faults(table, observations={"calibration": {"IRAN": 0.1}}), key=lambda f: f.line or 0
    )
    assert key.key == "observations.calibration.IRAN" and "Did you mean IRAM" in key.message
    assert (row.line, row.key) == (2, "calibration")
    (fault,) = tables.faults(table, parameters={"source_size": 10})
    assert fault.key == "beam"
    (fault,) = tables.faults(f"{HEADER}\nCS,65.32063,1,0.1,K", observations={"redshift": 0.5})
    assert "sky_frequency" in fault.message


def test_temperatures_far_outside_a_collision_table(tables):
    row = f"{HEADER}\nOCS,72.97678,1,0.1,K"
    assert tables.read(row, temperatures=(5, 20)).rows[0].collision_temperatures[0] == 10
    (fault,) = tables.faults(f"{HEADER}\nSO,99.29987,1,0.1,K", temperatures=(10, 300))
    assert "far outside" in fault.message and "[molecules" in fault.message
    (tables.folder / "warm.dat").write_text(
        "!\nCS\n!\n44\n!\n2\n!\n1 0 1 0\n2 1.634 3 1\n!\n1\n!\n1 2 1 1e-6 48.991 2.35\n"
        "!\n1\n!\n1 H2\n!\n1\n!\n2\n!\n60 300\n!\n1 2 1 1e-11 1e-11\n"
    )
    warm = {"lines": f"{HEADER}\nCS,48.991,1,0.1,K", "molecules": {"CS": {"file": "warm.dat"}}}
    assert "60 to 300 K" in tables.faults(**warm, temperatures=(10, 100))[0].message
    assert tables.read(**warm, temperatures=(40, 100)).rows


@pytest.mark.parametrize(
    "table",
    [
        "species,phase,value,error\nco,Solid,2.5e-5,5e-6",
        "species,phase,value,error\n#CO,,2.5(-5),5(-6)\n#CO,gas,1e-4,1e-5\n# CO,ice,1e-4,1e-5",
        "value,error,species\n2.5e-5,20%,#CO",
        "species,value (1e-5),error\nCO (ice),2.5,0.5",
        "species,value,error,relative_to\n$CO,2.5x10^-5,5e-6,H",
        "unit,species,value,error\n% H,s-CO,2.5e-3,5e-4",
    ],
)
def test_spellings_of_ice(tables, table):
    clean = tables.read(abundances="species,phase,value,error\nCO,ice,2.5e-5,5e-6")
    assert tables.read(abundances=table).fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("#CO,ice,1e-5,1e-6,", "commented out"),
        ("@CO,ice,1e-5,1e-6,", "surface plus bulk"),
        ("$CO,gas,1e-5,1e-6,", "Keep one"),
        ("CO,,1e-5,1e-6,", "gas or ice"),
        ("CS,ice,1e-5,1e-6,", "no CS ice"),
        ("C18O,gas,1e-5,1e-6,", "all CO"),
        ("CO,gas,1e17,1e16,", "cm-2"),
        ("CO,gas,-4.5,0.3,", "log"),
        ("CO,gas,17.2,0.3,cm-2", "log"),
        ("CO,gas,1e-5,1e-6,K", "Unknown unit"),
    ],
)
def test_faulty_abundances(tables, row, words):
    (fault,) = tables.faults(abundances=f"species,phase,value,error,unit\n{row}")
    assert fault.line == 2 and words in fault.message


def test_sources_are_fitted_apart_and_share_the_reading(tables, monkeypatch):
    loads, load = [], matching.load_molecule
    monkeypatch.setattr(matching, "load_molecule", lambda *a: loads.append(a) or load(*a))
    rows = [f"core{n},CS,97.98095,{n},0.1,K" for n in range(100, 0, -1)]
    datasets = tables.read_all(
        "\n".join([f"source,{HEADER}", *rows]), "source,species,value,error\nCore 2,CO,1e-5,1e-6"
    )
    assert len(loads) == 1
    by_value = {dataset.rows[0].value: dataset for dataset in datasets}
    assert len(by_value) == 100 and len(by_value[2].rows) == 2
    assert [d.source for d in datasets[-3:]] == ["core98", "core99", "core100"]
    (fault,) = tables.faults("\n".join([f"source,{HEADER}", *rows, ",CO,115.2712,1,0.1,K"]))
    assert (fault.line, fault.key) == (102, "source")


def test_the_manuals_tables_read(tables):
    page = (Path(__file__).parents[2] / "docs/observations.md").read_text(encoding="utf-8")
    examples = re.findall(r"```csv\n(.*?)```", page, re.S)
    assert len(examples) == 3
    for text in examples:
        dataset = tables.read(**{"lines" if text.startswith("molecule") else "abundances": text})
        assert len(dataset.rows) == text.count("\n") - 1


def test_no_tables_give_no_data_sets(tables):
    assert tables.read_all() == []


def test_too_many_rows_are_refused(tables):
    (fault,) = tables.faults(HEADER + "\nCS,97.98095,1,0.1,K" * (MAX_ROWS + 1))
    assert "100,000 rows" in fault.message


def test_written_tables_read_back(tables, tmp_path):
    lines = """source;molecule;sky_frequency (MHz);value;error;unit;beam;dv;telescope;cal;z
a;cs;48990,477;1,5;10%;mJy/beam;2x1,5;0,5;ALMA;5%;1
a;OCS;36488,39/42000..43000;0,7;0,1;K km/s;30/25;;;;1
b;CS + OCS;97980,95 + 97301,21;<0,3;;1e-20 W/m2;20;;;;
"""
    abundances = "source,species,value,error,unit\nb,$CO,30,5,% H2O\nb,CO,>1,0.1,1e17 cm-2"
    datasets = tables.read_all(lines, abundances)
    errors = [np.array([row.error for row in dataset.rows]) for dataset in datasets]

    def rewritten(*values):
        paths = write_tables(datasets, values, errors, tmp_path)
        return tables.read_all(paths["lines"].read_text(), paths["abundances"].read_text())

    assert rewritten([1.5, 0.7], [0.1, 30, 2]) == datasets
    changed = rewritten([1, 2], [0.4, 25, 0.5])[1]
    assert [(row.value, row.limit) for row in changed.rows] == [
        (0.4, None),
        (25, None),
        (0.5, None),
    ]


PIECES = [
    *'0123456789.,;-+/<>±%&#$@()^"xeK \t\n',
    "..",
    "1e308",
    "1e-320",
    "MHz",
    "CO",
    "H2",
    "cm-2",
]


@settings(max_examples=300)
@given(st.data(), st.booleans(), st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_cell_is_read_or_refused_in_words(tables, data, of_lines, text):
    key, header, row = [
        ("abundances", "species,phase,value,error,unit,relative_to", "CO,gas,1e-5,1e-6,,"),
        ("lines", f"{HEADER},beam,dv,cal,z", "CS,97.98095,1,0.1,Jy km/s,20,1,0.1,0"),
    ][of_lines]
    cells = row.split(",")
    place = data.draw(st.integers(0, len(cells) - 1))
    cells[place] = data.draw(st.sampled_from([text, cells[place] + text]))
    try:
        dataset = tables.read(**{key: f"{header}\n{','.join(cells)}"})
    except InputError as error:
        assert all(fault.file and fault.message for fault in error.faults)
    else:
        assert not np.isnan(tables.predict(dataset)).any()
        assert all(row.error > 0 and np.isfinite(row.value) for row in dataset.rows)
