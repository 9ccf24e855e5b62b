"""This build, installed and packaged. scripts/check-install does the same from nothing."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import (
    BUILD,
    GEMM,
    HAS_CUDA,
    PROGRAM,
    ROOT,
    TORCH_PYTHON,
    bench,
    build_example_plugins,
    column,
    execute,
    needs,
    needs_pytorch,
    python_ranks,
    virtual,
)

JOB = f"run quick --backend host --compute {GEMM} --size 1K --total 4K --rounds 1 --calls 2"
LISTING = ("run", "--backend=host", "--dry-run", "--format=csv")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    folder = tmp_path_factory.mktemp("install")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def package(kind, pattern):
    execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", kind, "-B", Path.cwd())
    (found,) = Path().glob(pattern)
    return found


def does_its_job(prefix):
    result = execute(prefix / "bin/overlap-bench", *JOB.split(), "--format=csv")
    assert (column(result, "status"), column(result, "ranks")) == (["ok"], ["2"])


def flags_of(command):
    entries = re.findall(r"^ {2,10}(-\w, *)?(--[\w-]+)", bench(command, "--help").stdout, re.M)
    return {name.strip(", ") for entry in entries for name in entry if name}


def commands():
    names = re.findall(r"^  ([a-z]+)  ", bench("--help").stdout, re.M)
    assert {"run", "report", "buckets"} <= set(names)
    return names


def test_a_moved_installation_measures_through_a_link(prefix):
    Path("bin").mkdir()
    Path("bin/overlap-bench").symlink_to(prefix / "bin/overlap-bench")
    does_its_job(Path.cwd())


@python_ranks
def test_it_runs_a_plugin_built_against_its_header_and_a_python_kernel(prefix):
    build_example_plugins(Path("plugin"), prefix)
    Path("mine.py").write_text("def idle(device):\n    return lambda: None\n")
    kernels = "--compute=plugin:plugin/libtriad.so:100,py:mine.py:idle"
    job = JOB.replace(f"--compute {GEMM}", kernels).split()
    assert (
        column(execute(prefix / "bin/overlap-bench", *job, "--format=csv"), "status") == ["ok"] * 2
    )


def test_nothing_of_the_tests_or_the_checkout_is_installed(prefix):
    assert {path.name for path in prefix.iterdir()} - {"lib", "lib64"} == {
        "bin",
        "include",
        "share",
    }
    for program in (prefix / "bin").iterdir():
        assert program.resolve().is_relative_to(prefix)
        if not program.is_symlink():
            assert re.fullmatch("overlap-bench(-host|-cuda|-bare-cuda)?", program.name)
            assert f"{BUILD}/" not in execute("readelf", "--dynamic", program).stdout


def test_it_holds_the_commands_and_files_that_its_manual_names(prefix):
    docs = prefix / "share/doc/overlap-bench"
    pages = [docs / "README.md", *docs.glob("docs/**/*.md")]
    assert len(pages) > 10
    for page in pages:
        text = page.read_text()
        for link in re.findall(r"\]\((?!#|https?:)([^)#]+)", text):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
        for command in re.findall(r"^(overlap-bench-[\w-]+) ", text, re.M):
            assert os.access(prefix / "bin" / command, os.X_OK), f"{page.name} runs {command}"


@needs_pytorch
def test_the_installed_exporter_writes_a_model(prefix):
    exporter = prefix / "bin/overlap-bench-export-model"
    execute(
        TORCH_PYTHON, "-B", exporter, "example_models:gpt_block", "--input=1x8x4096", "-omine.csv"
    )
    assert "768" in execute(prefix / "bin/overlap-bench", "buckets", "--model=mine.csv").stdout


@pytest.mark.skipif(not HAS_CUDA, reason="this build has no cuda back end")
def test_the_installed_gpu_check_needs_no_checkout(prefix):
    result = execute(prefix / "bin/overlap-bench-gpu-check", "solo", env=virtual("gpus=1,data=0"))
    assert "1 passed, 0 failed" in result.stdout


def test_it_holds_the_notices_of_what_it_embeds(prefix):
    notices = (prefix / "share/doc/overlap-bench/THIRD-PARTY-NOTICES.txt").read_text()
    # Authors, and so not our own words: of CLI11, fccp, fmt, the JSON library and toml++.
    for name in ("Cincinnati", "Ben Strasser", "Victor Zverovich", "Niels Lohmann", "Mark Gillard"):
        assert name in notices
    assert "Mozilla Public License" in notices
    if b'"vega-view":' in PROGRAM.read_bytes():
        assert "UW Interactive Data Lab" in notices
        assert "Mike Bostock" in notices
    assert not list(prefix.rglob("LICENSE*"))


def test_a_library_without_a_notice_is_named():
    Path("a/b/bare").mkdir(parents=True)
    Path("a/b/bare/bare.h").write_text("int bare();\n")
    result = execute(ROOT / "packaging/notices.sh", "a/b/bare/bare.h", status=1)
    assert "found no licence for" in result.stderr
    Path("a/b/LICENSE.txt").write_text("Anyone may use bare.\n")
    assert (
        "Anyone may use bare." in execute(ROOT / "packaging/notices.sh", "a/b/bare/bare.h").stdout
    )


def test_without_mpi_only_the_front_program_is_built():
    needs("ninja")
    configure = ("cmake", "-S", ROOT, "-G", "Ninja", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON")
    configure += ("-DOVERLAP_CUDA=OFF",)  # or a box with a driver would stop
    assert "Back ends: cuda OFF, host OFF" in execute(*configure, "-B", "readers").stdout
    steps = execute("ninja", "-C", "readers", "-t", "commands", "all").stdout
    assert "-o overlap-bench " in steps
    assert "overlap_ranks" not in steps
    assert "MPI" in execute(*configure, "-B", "host", "-DOVERLAP_HOST=ON", status=1).stderr


@pytest.mark.parametrize("installed", [False, True])
def test_shipped_files_are_found_by_name(prefix, installed):
    program = prefix / "bin/overlap-bench" if installed else PROGRAM
    for config in (path for path in (ROOT / "configs").iterdir() if path.is_file()):
        expected = execute(program, *LISTING, config, status=None)
        for name in (config.stem, config.name, f"configs/{config.name}"):
            result = execute(program, *LISTING, name, status=expected.returncode)
            assert result.stdout == expected.stdout
    for model in (ROOT / "configs/models").glob("*.csv"):
        buckets = (program, "buckets", "--policy=ddp", "--format=csv", "--model")
        expected = execute(*buckets, model).stdout
        for name in (model.stem, f"configs/models/{model.name}"):
            assert execute(*buckets, name).stdout == expected


def test_the_users_own_file_comes_first_and_a_result_folder_does_not():
    shipped = bench(*LISTING, "quick").stdout
    Path("quick").mkdir()
    assert bench(*LISTING, "quick").stdout == shipped
    Path("quick.toml").write_text(f'compute = "{GEMM}"\nsize = "1K"')
    assert column(bench(*LISTING, "quick.toml"), "compute") == [GEMM]
    assert "No such file" in bench(*LISTING, "mine/ci.toml", status=2).stderr
    assert re.search("shipped configs are .*quick", bench(*LISTING, "quik", status=2).stderr)


def test_the_archive():
    execute("tar", "-xzf", package("TGZ", "overlap-bench-*.tar.gz"), "--strip-components=1")
    does_its_job(Path.cwd())


def test_the_debian_package():
    needs("dpkg-shlibdeps", "file")
    if (Path(sys.prefix) / "conda-meta").exists():
        pytest.skip("conda's libraries are not Debian's packages")
    deb = package("DEB", "overlap-bench_*.deb")
    depends = execute("dpkg-deb", "--field", deb, "Depends").stdout
    for name in ("libc6", "libdnnl", "libhwloc", "(openmpi-bin|mpich)"):
        assert re.search(f"(^|, ){name}", depends), depends
    assert "-dev" not in depends
    execute("dpkg-deb", "--extract", deb, "root")
    does_its_job(Path("root/usr").absolute())


def test_the_man_page_has_every_flag_of_every_command(prefix):
    needs("groff")
    page = prefix / "share/man/man1/overlap-bench.1"
    result = execute("groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=200n", page)
    assert result.stderr == ""
    sections = dict(re.findall(r"^OVERLAP-BENCH (\w+)\n((?:(?: .*)?\n)+)", result.stdout, re.M))
    assert [name.lower() for name in sections] == commands()
    for command in commands():
        assert flags_of(command) <= set(re.findall(r"-[\w-]+", sections[command.upper()]))
    assert "  overlap-bench run " in sections["RUN"]
    assert bench("--version").stdout.strip() in result.stdout


def test_completion(prefix):
    def offers(line):
        script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _overlap_bench "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
        completion = prefix / "share/bash-completion/completions/overlap-bench"
        result = execute("bash", "-c", script, completion, prefix / "bin/overlap-bench", *line)
        return set(result.stdout.split())

    assert offers([""]) == set(commands()) >= {"run", "compare"}
    for command in commands():
        assert offers([command, "-"]) == flags_of(command) >= {"-h", "--help"}
    assert offers(["run", "--format", ""]) == {"table", "csv", "json", "markdown"}
    assert offers(["run", "--check", "o"]) == {"on", "off"}
    assert offers(["run", "--dtype", "fp32,b"]) == {"fp32,bf16"}
    assert offers(["run", "--format", "=", "j"]) == {"json"}
    assert offers(["compare", "--format", "j"]) == {"json", "junit"}
    assert offers(["tune", "--policy", "ddp,x"]) == {"ddp,xla"}
    assert offers(["run", "-o", ""]) == set()
    Path("quiet.toml").touch()
    assert offers(["run", "qui"]) == {"quick", "quiet.toml"}
    assert "small" in offers(["buckets", "--model", "s"])
