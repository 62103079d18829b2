"""Runs each cmocka program of tests/unit."""

from support import BUILD, ROOT, Case, needs_cuda


class Units(Case):
    pass


def add(name: str, with_cuda: bool) -> None:
    def test(self: Case) -> None:
        self.assertRegex(self.execute(BUILD / "unit" / name).stderr, r"PASSED  \] [1-9]")

    setattr(Units, f"test_{name}", needs_cuda(test) if with_cuda else test)


for source in (ROOT / "tests/unit").glob("*.c"):
    add(source.stem, source.stem in ("metrics", "occupancy", "replay_policy"))
