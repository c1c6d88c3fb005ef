"""Experiment files, seen through the scripts that `headroom submit --dry-run` writes."""

import shlex
import shutil

import pytest

import harness

PLAIN = 'command = ["echo", "a b"]\nlauncher = "srun"\n\n[[run]]\nranks = 2\nargs = ["-n", 5]\n'
SITE = """
name = "Tom's study"
command = ["echo", "$HOME", 'say "hi"']
launcher = "mpirun"
env = { MESH = "a b", LEVEL = 3 }

[[run]]
name = "fine mesh"
ranks = 4
threads = 2
nodes = 2
time = 02:00:00
input = "experiment.toml"
env = { LEVEL = 4 }

[analysis]
time = 10

[slurm]
account = "my project"
partition = "compute"
time = "1-00:00:00"
modules = ["gcc/12", "odd name"]
launcher = "srun --mpi=pmix"
options = ["--qos=debug"]
"""


def dry_run(folder, text, **options):
    (folder / "experiment.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return harness.headroom("submit", "experiment.toml", "-o", "out", "--dry-run", cwd=folder, **options)


def script(folder, stem):
    text = (folder / "out" / "jobs" / f"{stem}.sbatch").read_text()
    return text.replace(str(folder), "/study").replace(str(harness.HEADROOM.resolve()), "headroom")


def launch_words(folder, stem):
    return shlex.split(script(folder, stem).splitlines()[-2])


def test_scripts_carry_the_sites_settings(tmp_path):
    dry_run(tmp_path, SITE)
    harness.assert_golden("submit/run.sbatch.txt", script(tmp_path, "fine_mesh"))
    analysis = script(tmp_path, "analysis")
    for line in ("--ntasks=4", "--time=10", "--partition=compute", "module load gcc/12 'odd name'"):
        assert line in analysis
    assert not list((tmp_path / "out").glob("*/*.id")) and not (tmp_path / "out" / "runs").exists()


@pytest.mark.parametrize("text", [
    PLAIN, "\ufeff" + PLAIN, PLAIN.replace("\n", "\r\n"), PLAIN.rstrip(),
    PLAIN.replace('["echo", "a b"]', "\"echo 'a b'\"").replace('["-n", 5]', '" -n  5 "'),
    PLAIN.replace('["echo", "a b"]', "'echo a\\ b'").replace('"srun"', '["srun"]'),
])
def test_spellings_of_one_experiment(tmp_path, text):
    dry_run(tmp_path, text)
    words = launch_words(tmp_path, "2x1")
    assert words[:3] == ["srun", "-n", "2"] and words[-4:] == ["echo", "a b", "-n", "5"]


@pytest.mark.parametrize("launcher, expected, pins_threads", [
    ("mpirun", "mpirun -n 2 --map-by slot:PE=3 --bind-to core -x", True),
    ("mpirun --bind-to none", "mpirun --bind-to none -n 2 -x", False),
    ("srun --hint=x", "srun --hint=x -n 2 --cpus-per-task=3 --kill-on-bad-exit headroom", False),
    ("aprun -n {ranks} -d{threads}", "aprun -n 2 -d3 headroom", False),
    ("ibrun", "ibrun -n 2 headroom", False),
])
def test_launchers_get_their_own_options(tmp_path, launcher, expected, pins_threads):
    dry_run(tmp_path, f'command = "true"\nlauncher = "{launcher}"\n[[run]]\nranks = 2\nthreads = 3')
    assert " ".join(launch_words(tmp_path, "2x3")).startswith(expected)
    assert ("OMP_PROC_BIND=close" in script(tmp_path, "2x3")) == pins_threads


def test_each_repetition_has_a_script(tmp_path):
    dry_run(tmp_path, "repetitions = 2\n" + PLAIN + "[[run]]\nrepetitions = 1")
    written = sorted(path.stem for path in (tmp_path / "out" / "jobs").glob("*.sbatch"))
    assert written == ["1x1", "2x1", "2x1.2", "analysis"]
    assert "--configuration=2x1" in launch_words(tmp_path, "2x1.2")


@pytest.mark.parametrize("example", ["demo", "strong-scaling", "weak-scaling"])
def test_the_examples_are_sound(tmp_path, example):
    shutil.copy("/bin/true", tmp_path / "solver")
    dry_run(tmp_path, (harness.ROOT / "configs" / f"{example}.toml").read_text())
    assert "--analyze-now" in script(tmp_path, "analysis")


def test_a_private_experiment_stays_private(tmp_path):
    (tmp_path / "experiment.toml").touch(0o600)
    dry_run(tmp_path, PLAIN)
    assert (tmp_path / "out" / "jobs").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("text, message", [
    (PLAIN + "thraeds = 2", "experiment.toml:7: 'thraeds' is an unknown key; did you mean 'threads'?"),
    (PLAIN + "RANKS = 2", "did you mean 'ranks'?"),
    (PLAIN + "environment = {}", "did you mean 'env'?"),
    (PLAIN.replace("[[run]]", "[[runs]]"), "did you mean 'run'?"),
    (PLAIN + "[slurm]\nacount = 'a'", "did you mean 'account'?"),
    (PLAIN + "launcher = 'srun'", "belongs above the first [table], not in a [[run]]"),
    (PLAIN + "[run.env]\nthreads = 2", "has the setting 'threads' among its variables"),
    (PLAIN.replace("[[run]]", "[run]"), "must be one or more [[run]] tables"),
    ("", "must be one or more [[run]] tables"),
    ("[[run]]", "'command' is missing"),
    (PLAIN.replace("= 2", "= 0"), "experiment.toml:5: 'ranks' takes a whole number from 1"),
    (PLAIN.replace("= 2", "= '2'"), "without quotes"),
    (PLAIN + "repetitions = 1000000000", "from 1 to 1000,"),
    (PLAIN.replace("5]", "1.0]"), "'args' takes text in quotes"),
    (PLAIN + "time = '2h'", "'time' must be minutes"),
    (PLAIN + "name = 'n=5'", "no '='"),
    (PLAIN + 'name = "a\\nb"', "must be one line"),
    (PLAIN + "name = 'analysis'", "would share its files with the analysis"),
    (PLAIN + "[[run]]\nranks = 2", "is '2x1' for two runs"),
    (PLAIN + "env = { OMP_NUM_THREADS = 4 }", "another OMP_NUM_THREADS"),
    (PLAIN + "env = { 'A;B' = 4 }", "no name of a variable"),
    (PLAIN + "command = 'solver < in'", "Use the key 'input'"),
    (PLAIN + "command = 'solver \"in'", "never closed"),
    (PLAIN + "command = './solver'", "./solver is not an executable file. Relative paths start at"),
    (PLAIN + "command = 'mpirun -n 2 true'", "Put that in 'launcher'"),
    (PLAIN + "input = 'absent'", "there is no input"),
    (PLAIN.replace('"srun"', '"mpirun -np 4"'), "fixes the number of ranks"),
    (PLAIN.replace('"srun"', "[]"), "2 ranks need a launcher"),
    (PLAIN + "[slurm]\noptions = ['--qos', 'debug']", "long options of sbatch"),
    (PLAIN.replace('"srun"', "srun"), "experiment.toml:2: expected an experiment in TOML"),
    (PLAIN.encode("utf-16"), "saved as UTF-8"),
    (b"#" * 2**21, "1048576 at most"),
], ids=lambda value: value[-24:])
def test_faults_are_named(tmp_path, text, message):
    assert message in dry_run(tmp_path, text, status=2).stderr
    assert not list(tmp_path.glob("out/jobs/*"))
