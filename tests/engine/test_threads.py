import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pt2schema as s
from tests.codec.programs import as_released, program_bytes


@pytest.fixture(autouse=True)
def eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def test_threads_share_one_package():
    data = program_bytes("mlp")

    def work(number):
        own = data.replace(b"linear", b"layer%d" % number)
        for _ in range(30):
            assert as_released(s.dumps(s.loads(own, s.ExportedProgram)), own) == own
            with pytest.raises(s.DecodeError, match="JSON"):
                s.loads(own.replace(b"\\n", b"\\q"), s.ExportedProgram)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert gc.isenabled()


def test_an_object_that_another_thread_changes_is_written_in_one_of_its_states(engine):
    states = [[f"größe {n} {i}" * 9 for i in range(50)] for n in range(2)]
    allowed = {s.dumps(s.Argument(as_strings=state)) for state in states}
    value, stop = s.Argument(as_strings=states[0]), threading.Event()

    def change():
        while not stop.is_set():
            for state in states:
                value.value = [text.encode().decode() for text in state]

    changer = threading.Thread(target=change)
    changer.start()
    try:
        written = {engine.dumps(value, s.Argument) for _ in range(1000)}
    finally:
        stop.set()
        changer.join()
    assert written <= allowed
