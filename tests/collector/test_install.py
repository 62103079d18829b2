"""Installing, finding CUPTI from there, and what goes with the programs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import ANALYZE, BUILD, COLLECT, PROGRAM, ROOT, Collecting

PACKAGING = ROOT / "packaging"


class Installed(Collecting):
    def make(self, target: str) -> None:
        places = [f"BUILD={BUILD}", f"DESTDIR={self.folder}/stage", "PREFIX=/my tools"]
        subprocess.run(["make", "-sC", ROOT, "--old-file=all", target, *places], check=True)

    def test_an_install_can_be_moved_and_removed(self):
        self.make("install")
        moved = shutil.copytree(self.folder / "stage/my tools", self.folder / "else where")
        self.make("uninstall")
        self.assertEqual([path for path in self.folder.glob("stage/**/*") if not path.is_dir()], [])
        (self.folder / "link").symlink_to(moved / "bin/gpucollect")
        self.execute("./link", PROGRAM, "start", "loop:10")
        self.assertIn("bandwidth", self.execute(moved / "bin/gpuanalyze", "trace.db").stdout)

    def test_an_install_has_every_page_of_the_manual(self):
        self.make("install")
        manual = self.folder / "stage/my tools/share/doc/gpucollect"
        for path in (ROOT / "README.md", ROOT / "tests/README.md", *ROOT.glob("docs/**/*.*")):
            self.assertEqual((manual / path.relative_to(ROOT)).read_bytes(), path.read_bytes())

    def test_the_manuals_and_completions_have_every_option(self):
        for program in (ANALYZE, COLLECT):
            options = set(re.findall(r"--[a-z][a-z-]*", self.execute(program, "--help").stdout))
            manual = (PACKAGING / f"{program.name}.1").read_text().replace("\\-", "-")
            zsh = (PACKAGING / "completion.zsh").read_text().split(f"\n{program.name})")[1]
            script = f'. "$0"; COMP_WORDS=("$1" --) COMP_CWORD=1; _{program.name}'
            script += '; echo "${COMPREPLY[@]}"'
            bash = self.execute("bash", "-c", script, PACKAGING / "completion.bash", program).stdout
            for text in (manual, zsh.split(";;")[0], bash):
                self.assertEqual(set(re.findall(r"--[a-z][a-z-]*", text)), options)


class FindingCupti(Collecting):
    def found(self, **variables: str) -> str:
        self.environment = {
            "MOCK_BOARD": self.environment["MOCK_BOARD"],
            "LD_LIBRARY_PATH": str(self.folder / "driver"),
        } | variables
        return re.search(r"CUPTI +(.*)", self.execute(COLLECT, "--check", status=None).stdout)[1]

    def test_it_looks_in_toolkits_environments_and_wheels_and_says_where(self):
        (self.folder / "driver").mkdir()
        shutil.copy(BUILD / "mock_cuda/lib/libcuda.so.1", self.folder / "driver")
        wheels = f"lib/python3.{sys.version_info.minor}/site-packages/nvidia"
        old = {"MOCK_DRIVER": "12080"}
        if self.found(**old).startswith("yes"):
            self.skipTest("optional: this machine's own CUPTI 12 comes first")
        self.assertRegex(self.found(**old), "^NO .*CUDA_HOME.*CONDA_PREFIX.*nvidia-cuda-cupti-cu12")
        for number, (variable, below, folder) in enumerate(
            (
                ("CUDA_HOME", "", "extras/CUPTI/lib64"),
                ("CONDA_PREFIX", "", "lib"),
                ("VIRTUAL_ENV", "", f"{wheels}/cuda_cupti/lib"),
                ("PATH", "/bin", f"{wheels}/cu12/lib"),
                ("HOME", "", f".local/{wheels}/cuda_cupti/lib"),
            )
        ):
            root = self.folder / f"root [{number}]"
            for path in (root / folder, root / "bin"):
                path.mkdir(parents=True)
            (root / "bin/python3").symlink_to(sys.executable)
            shutil.copy(BUILD / "mock_cuda/lib/libcuda.so.1", root / folder / "libcupti.so.12")
            answer = self.found(**old, **{variable: f"{root}{below}"}).split(maxsplit=1)
            self.assertEqual((answer[0], Path(answer[1]).resolve().parent), ("yes", root / folder))
