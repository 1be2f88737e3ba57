import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hpcmcmc.errors import InputError, Stopped
from hpcmcmc.parallel.stopping import SIGNALS, StopRequest, parse_duration


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_is_noted_and_its_handler_restored(number):
    before = signal.getsignal(number)
    with StopRequest() as stop:
        stop.check()
        signal.raise_signal(number)
        with pytest.raises(Stopped, match=number.name):
            stop.check()
    assert signal.getsignal(number) is before


def test_only_a_later_ctrl_c_interrupts(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 100)
    with StopRequest():
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        monkeypatch.setattr(time, "monotonic", lambda: 105)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


def test_the_time_limit_works_off_the_main_thread():
    def limited():
        with StopRequest(0) as stop:
            stop.check()

    with ThreadPoolExecutor() as threads, pytest.raises(Stopped, match="time limit"):
        threads.submit(limited).result()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("90", 90),
        (" 30 Min ", 1800),
        ("1.5h", 5400),
        ("1h30m", 5400),
        ("2 days", 172800),
        ("01:02:03", 3723),
        ("48:00:00", 172800),
        ("1-00:00:01", 86401),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5s", "12:30", "soon", "1,5h", "nan", "1:99:00", "5ms"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(InputError, match="HH:MM:SS"):
        parse_duration(text)
