"""A cluster of a test's own: real servers, and workers in processes that can be killed."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.factories import eventually, free_port, make_post
from tingchao.core.filter import Filter
from tingchao.stream.kafka.dead_letters import KafkaDeadLetters
from tingchao.stream.kafka.producer import KafkaLog
from tingchao.stream.settings import KafkaSettings

ROOT = Path(__file__).parents[2]
# Added to, not replaced: workers must import the same tingchao as the tests do.
IMPORT_PATH = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
PATIENCE = 120


def posts(count, start=0):
    return [make_post(n, f"第{n}条：今天的夜市真热闹", topics=("夜市",)) for n in range(start, start + count)]


class Rig:
    def __init__(self, env, store, folder):
        self.store = store
        self.folder = folder
        self.cue = folder / "cue"
        self.env = env | {
            "TINGCHAO_HOME": str(folder / "home"),
            "TINGCHAO_KAFKA__PARTITIONS": "4",
            "TINGCHAO_KAFKA__SESSION_SECONDS": "3",
            "TINGCHAO_KAFKA__LANES": '["live"]',
            "TINGCHAO_BATCH__TOKENS": "2048",
        }
        self.workers = []
        self.log = None
        self.use_kafka()

    def use_kafka(self, **settings):
        self.env |= {f"TINGCHAO_KAFKA__{name.upper()}": str(value) for name, value in settings.items()}
        named = {
            name.removeprefix("TINGCHAO_KAFKA__").lower(): value
            for name, value in self.env.items()
            if name.startswith("TINGCHAO_KAFKA__") and not name.endswith("LANES")
        }
        if self.log:
            self.log.close()
        self.log = KafkaLog(KafkaSettings(**named))

    def start_worker(self, fault="", **settings):
        """`kafka__lanes=…` sets TINGCHAO_KAFKA__LANES for this worker."""
        env = {f"TINGCHAO_{name.upper()}": str(value) for name, value in settings.items()}
        output = self.folder / f"worker-{len(self.workers)}.log"
        with output.open("w") as file:
            worker = subprocess.Popen(
                [sys.executable, "-m", "tests.cluster.faulty_worker", "worker"],
                env=os.environ
                | self.env
                | env
                | {"FAULT": fault, "CUE": str(self.cue), "PYTHONPATH": IMPORT_PATH},
                cwd=self.folder,
                stdout=file,
                stderr=file,
            )
        worker.output = output.read_text
        self.workers.append(worker)
        return worker

    def stored(self, run="live"):
        self.store.refresh()
        return self.store.count(Filter(run=run))

    def letters(self):
        return KafkaDeadLetters(self.log).all()

    def wait_for(self, check, worker):
        """Fails at once if the worker ends first."""

        def checked():
            assert worker.poll() is None, worker.output()
            return check()

        return eventually(checked, PATIENCE)

    def assert_each_stored_once(self, sent, worker):
        self.wait_for(lambda: self.log.backlog() == 0, worker)
        assert self.stored() == len(sent)
        assert sorted(mark.key for mark in self.store.marks(Filter())) == sorted(post.key for post in sent)

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
            print(worker.output())  # pytest shows it when a test fails
        self.log.close()


class Broker:
    """A Kafka that a test may stop."""

    def __init__(self, folder):
        self.port = free_port()
        self.env = {
            "SERVICES_DIR": str(folder),
            "KAFKA_PORT": str(self.port),
            "KAFKA_CONTROLLER_PORT": str(free_port()),
        }

    def __call__(self, action):
        subprocess.run([ROOT / "ops/services", action, "kafka"], env=os.environ | self.env, check=True)


class Relay:
    """Forwards a loopback port to a server that others share, so that a test can cut it off."""

    def __init__(self, address):
        self._address = address
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._connections = []
        self._is_cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def cut(self):
        self._is_cut = True
        _hang_up(*self._connections)
        yield
        self._is_cut = False

    def close(self):
        for connection in (self._listener, *self._connections):
            _hang_up(connection)
            connection.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._address)
                self._connections += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65536)) and not self._is_cut:
                sink.sendall(data)
        _hang_up(source, sink)


def _hang_up(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
