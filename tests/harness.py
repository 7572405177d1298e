# SPDX-License-Identifier: MIT
"""What the end-to-end tests share: running the built cacheblame, and reading what it wrote.

A workload prints its own answer, as lines of the form "expect VALUE NAME". CACHEBLAME_BUILD names
the build folder. CACHEBLAME and CACHEBLAME_WORKLOADS can name stand-ins for programs in it.
"""
import contextlib
import json
import os
import pathlib
import re
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
import unittest

TESTS = pathlib.Path(__file__).resolve().parent
ROOT = TESTS.parent
SOURCES = TESTS / "programs"
BUILD = pathlib.Path(os.environ["CACHEBLAME_BUILD"]).absolute()
CACHEBLAME = pathlib.Path(os.getenv("CACHEBLAME", BUILD / "cacheblame"))
WORKLOADS = pathlib.Path(os.getenv("CACHEBLAME_WORKLOADS", BUILD / "tests/programs"))
LIBRARY = BUILD / "libcacheblame.so"
TRACER = BUILD / "valgrind"
EXAMPLES = BUILD / "examples"
# By default an example runs long enough to time. These arguments keep it short.
EXAMPLE_LENGTHS = {"blur": 4, "bodies": 20000, "frames": 100, "heat": 1, "links": 20,
                   "pipeline": 1000, "sessions": 200000, "signal": 128, "weather": 6}

PAGE = os.sysconf("SC_PAGESIZE")
PROFILE = "cacheblame.db"
OLD = PROFILE + ".old"
VIEWS = "object", "field", "function", "line", "loop", "access", "thread", "process"
TIMEOUT = 60
RECORD, PRELOAD = STARTS = "record", "preload"
SIM = "sim"
EVERY_START = SIM, *STARTS
HAS_VALGRIND_TOOL = (TRACER / "cacheblame-amd64-linux").exists()
IS_X86_64 = os.uname().machine == "x86_64"
CACHES = "L1=32K:8:64,L2=256K:8:64"
# In a cache of one line, each access that stands for a fault is a miss.
ONE_LINE = ("--cache", "64:1:64")
FAULTS = ("--source", "faults", "--period", "1")

# A shell starts a background job with these ignored, which the tested programs would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def workload(name, *arguments):
    """Returns the command line of a workload."""
    return [WORKLOADS / name, *arguments]


def example(name):
    """Returns the command line of a short run of an example, or of its fixed twin."""
    small = WORKLOADS / f"small_{name}"
    length = EXAMPLE_LENGTHS.get(name.replace("_fixed", ""))
    return [small if small.exists() else EXAMPLES / name, *([str(length)] if length else [])]


def expectations(output):
    """Maps each name that a workload announced to its value."""
    return {name: int(value) for value, name in re.findall(r"^expect (\d+) (.+)$", output, re.M)}


def line_of(source, text):
    """Returns the number of the one line of a workload's source that holds the text."""
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def site_of(source, text):
    """Returns "file:line" for that line, as a report gives it."""
    return f"{os.path.basename(source)}:{line_of(source, text)}"


def cmake_setting(name):
    return re.search(rf"(?m)^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]


def wait_until(condition, what):
    """Returns the first true result of the condition, which is asked less and less often."""
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        if waited > TIMEOUT:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(min(0.005 + waited / 4, 0.25))
    return result


def state_of(pid):
    """Returns the letter in /proc/PID/stat. A process that is gone counts as a zombie."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


def limit(kind, value):
    """Returns a preexec_fn that sets a resource limit."""
    return lambda: resource.setrlimit(kind, (value, value))


def unwrapped(text):
    """Undoes the breaking of lines and the padding of columns."""
    return " ".join(text.split())


def stay_on_one_processor():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


class Report(dict):
    """The output of `report --format json`."""

    def rows(self, name=None, **keys):
        """Returns the rows that have this name and these values."""
        if name is not None:
            keys["name"] = name
        return [row for row in self["rows"] if all(row[key] == keys[key] for key in keys)]

    def row(self, name=None, **keys):
        """Like rows(), but there must be exactly one."""
        found = self.rows(name, **keys)
        if len(found) != 1:
            raise AssertionError(f"{len(found)} rows match {name or ''} {keys or ''} in\n{self}")
        return found[0]

    def nonzero(self):
        """Maps the name of each row that has a value to that value."""
        return {row["name"]: row["value"] for row in self["rows"] if row["value"]}

    @property
    def notes(self):
        return " ".join(self["notes"])

    def keep_counted_lines(self):
        """Makes a simulation comparable with faults, by the lines that workload.h marks."""
        for row in self["rows"]:
            row["value"] = sum(line["value"] for line in row["lines"]
                               if "/* counted */" in (line["text"] or ""))
        self["notes"] = [note for note in self["notes"] if "one thread at a time" not in note]
        self["rows"].sort(key=lambda row: -row["value"])
        return self

    def __str__(self):
        lines = [f"  {row['value']:>12} {row['name']} [{row['kind']} {row['site']} {row['bytes']}]"
                 for row in self["rows"][:12]]
        return "\n".join(lines + self["notes"])


class Diff(Report):
    """The output of `diff --format json`."""

    def __str__(self):
        return "\n".join(f"{row['before']} {row['after']} {row['match']} {row['name']}"
                         for row in self["rows"][:12])


class EndToEndTest(unittest.TestCase):
    """Each test works in a new folder, self.folder."""

    maxDiff = None
    starts = STARTS
    # Set where load on the machine could upset a test: ctest then runs nothing beside the class.
    alone = False
    # About how long the class takes, where that is long. ctest starts the longest first.
    seconds = 1
    _kept = {}

    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="cacheblame-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.folder / name).read_bytes()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def once(self, make):
        """Calls make() for the first test that asks. Later ones get copies of the files."""
        if make.__code__ not in self._kept:
            make()
            self._kept[make.__code__] = self.contents()
        else:
            for name, content in self._kept[make.__code__].items():
                self.write(name, content)

    def database(self, profile):
        database = sqlite3.connect(self.folder / profile, isolation_level=None)
        database.execute("PRAGMA synchronous = OFF")
        return contextlib.closing(database)

    def query(self, statement, *values, profile=PROFILE):
        """Runs one statement of SQL, which may change the profile, and returns its rows."""
        with self.database(profile) as database:
            return database.execute(statement, values).fetchall()

    def edit(self, statements, profile=PROFILE):
        with self.database(profile) as database:
            database.executescript(statements)

    def meta(self, key, profile=PROFILE):
        [(value,)] = self.query("SELECT value FROM meta WHERE key = ?", key, profile=profile)
        return value

    def require_tools(self, *tools):
        for tool in tools:
            if not shutil.which(tool):
                self.skipTest(f"{tool} is not installed")

    def require_library(self, name):
        """Returns the name, which LD_PRELOAD can take, if the loader finds the library."""
        if self.execute(["true"], env={"LD_PRELOAD": name}).stderr:
            self.skipTest(f"{name} is not installed")
        return name

    def require_tracer(self):
        if not IS_X86_64:
            self.skipTest("the tracers are for x86-64")

    def require_valgrind(self):
        if not HAS_VALGRIND_TOOL:
            self.skipTest("the Valgrind tool was not built")

    def require_perf_events(self):
        """Asks the kernel directly, so that a fault in cacheblame cannot pass for a skip."""
        probe = self.execute(workload("perf_probe"), status=None)
        if probe.returncode:
            self.skipTest(f"perf_event_open is refused: {probe.stdout.strip()}")

    def spawn(self, command, env=None, **options):
        """Starts a command in a process group of its own, which ends with the test."""
        settings = {"cwd": self.folder, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                    "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "surrogateescape"}
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **(env or {})}
        for name, value in os.environ.items():
            if name.endswith("SAN_OPTIONS") or name == "LD_LIBRARY_PATH":
                environment[name] = ":".join(filter(None, [value, environment.get(name)]))
        process = subprocess.Popen([str(word) for word in command], env=environment,
                                   start_new_session=True, **{**settings, **options})
        self.addCleanup(self._end, process)
        return process

    @staticmethod
    def _end(process):
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def finish(self, process, status=0, input=None):
        """Waits for a spawned command, which must end with the status unless that is None."""
        stdout, stderr = process.communicate(input, timeout=TIMEOUT)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{stdout}\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def execute(self, command, status=0, input=None, **options):
        return self.finish(self.spawn(command, **options), status, input)

    def cacheblame(self, *arguments, **options):
        return self.execute([CACHEBLAME, *arguments], **options)

    def spawn_recording(self, command, options=FAULTS, start=RECORD, env=None, launcher=(),
                        **others):
        """Starts a command under the profiler, which prints nothing of its own.

        The launcher is a command that runs the rest, and is not profiled.
        """
        env = dict(env or {})
        if start == RECORD:
            command = [CACHEBLAME, "record", "-q", *options, "--", *command]
        elif start == SIM:
            self.require_tracer()
            command = [CACHEBLAME, "sim", "-q", *(ONE_LINE if options is FAULTS else options),
                       "--", *command]
        else:
            preload = f"{LIBRARY} {env.pop('LD_PRELOAD', '')}".strip()
            command = ["env", f"LD_PRELOAD={preload}",
                       f"CACHEBLAME_OPTIONS={shlex.join(map(str, options))}", *command]
        return self.spawn([*launcher, *command], env=env, **others)

    def record(self, command, options=FAULTS, start=RECORD, status=0, input=None, **others):
        return self.finish(self.spawn_recording(command, options, start, **others), status, input)

    def report(self, *arguments, **options):
        output = self.cacheblame("report", "--format", "json", *arguments, **options).stdout
        return Report(json.loads(output))

    def diff(self, *arguments, **options):
        output = self.cacheblame("diff", "--format", "json", *arguments, **options).stdout
        return Diff(json.loads(output))

    def counts(self, start, *arguments):
        """Returns a report whose values a workload's answer holds for, however it was started."""
        report = self.report(*arguments)
        return report.keep_counted_lines() if start == SIM else report

    def each_start(self, check, starts=None):
        """Calls check(start) for the class's ways of starting, each as a subtest."""
        for start in starts or self.starts:
            with self.subTest(start=start):
                check(start)

    def assert_expected(self, output, report):
        """Each object that the workload announced has one row, with exactly that value."""
        expected = expectations(output)
        self.assertTrue(expected, "the workload announced nothing")
        self.assertEqual({name: report.row(name)["value"] for name in expected}, expected,
                         f"\n{report}")

    def assert_one_line(self, result, *words):
        """The command printed one line, to standard error, with all these words."""
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"\Acacheblame: [^\n]+\n\Z")
        for word in words:
            self.assertIn(str(word), result.stderr)


class TracerTest(EndToEndTest):
    """For tests that need the tracer."""

    def setUp(self):
        super().setUp()
        self.require_tracer()


class SamplingTest(EndToEndTest):
    """For tests that need real perf events."""

    def setUp(self):
        super().setUp()
        self.require_perf_events()

    def profile_unharmed(self, command, start=RECORD, options=FAULTS, status=0, **others):
        """Returns the output and the report, if the profiler changed neither output nor status."""
        if start == SIM:
            others["env"] = {**(others.get("env") or {}), "WORKLOAD_BRIEF": "1"}
        plain = self.execute([*others.get("launcher", ()), *command], status=status,
                             env=others.get("env"))
        profiled = self.record(command, options, start, status, **others)
        self.assertEqual((profiled.stdout, profiled.stderr), (plain.stdout, plain.stderr))
        return profiled.stdout, self.counts(start)

    def check_counts(self, command, starts=None, notes=None, **others):
        """Counts every fault, and returns the last report if all are as the workload announced.

        If given, `notes` is a pattern for the report's notes.
        """
        reports = []

        def check(start):
            output, report = self.profile_unharmed(command, start, **others)
            reports.append(report)
            self.assertEqual((report["complete"], report["lost"]), (True, 0), f"\n{report}")
            self.assert_expected(output, report)
            if notes:
                self.assertRegex(" ".join(report["notes"]), notes)
        self.each_start(check, starts)
        return reports[-1]


class PitfallTest(SamplingTest):
    """For what a program must be able to do under `sim`, `record` and a bare LD_PRELOAD alike."""

    starts = EVERY_START
