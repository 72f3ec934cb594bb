import subprocess
import sys
from typing import Annotated, Any

import numba
import numpy as np
from scipy import stats

from windward.sim import simd
from windward.sim.simd import FloatRows, Hook, Real, Struct, Table, Vec3, Vec4


class Inner(Struct):
    vector: Vec3


class Sheet(Struct):
    x: Real
    results: Vec4
    inner: Inner
    table: Annotated[Any, Table(Real, 6)]
    scale: float
    rows: FloatRows
    hook: Hook


@numba.njit
def evaluate(sheets, blocks):
    for block in range(blocks):
        sheet = sheets[block]
        x = sheet.x
        key = simd.mix(0.0, simd.lane_numbers() + 16 * block)
        sheet.results = simd.vec(simd.exp(x), simd.log(abs(x)), simd.cos_turns(x), 0)
        sheet.inner.vector = simd.normal(key, simd.vec(0, 1, 2))


def test_elementary_functions_match_numpy():
    x = np.random.default_rng(0).uniform(-20, 20, 1000).astype(np.float32).astype(float)
    sheet = Sheet(1000, x=x)
    evaluate(sheet, 63)
    np.testing.assert_allclose(sheet.results[:, 0], np.exp(x), rtol=2e-6)
    np.testing.assert_allclose(sheet.results[:, 1], np.log(abs(x)), atol=1e-6)
    np.testing.assert_allclose(sheet.results[:, 2], np.cos(2 * np.pi * x), atol=1e-6)


def test_random_numbers_are_normal_and_independent():
    sheet = Sheet(32000)
    evaluate(sheet, 2000)
    draws = sheet.inner.vector
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    neighbours = np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T)
    assert abs(neighbours - np.eye(6)).max() < 0.025


@numba.njit
def add_offset(offset: Inner, sheet: Sheet, block: int) -> None:
    sheet.inner.vector += offset.vector * block


@numba.njit
def shuffle(sheets):
    for block in range(2):
        sheet = sheets[block]
        simd.call(sheet.hook, sheet, block)
        simd.copy_where(~(sheet.x > 2), simd.zeroed_like(sheet.inner), sheet.inner)
        end = simd.put(sheet.table, 0, simd.vec(sheet.inner.vector.zyx, sheet.x * sheet.scale))
        sheet.table[end] = 7.0
        simd.write_table(sheet.rows, block, sheet.table)


def test_python_and_compiled_code_see_the_same_fields():
    rows = simd.padded_rows(20, 5)
    hook = Hook.of(add_offset, Inner(vector=(10, 20, 30)))
    sheet = Sheet(20, x=np.arange(20), scale=0.5, rows=rows, hook=hook)
    sheet.inner.vector = (1, 2, 3)
    shuffle(sheet)
    assert rows[[2, 3, 19]].tolist() == [[0, 0, 0, 1, 7], [3, 2, 1, 1.5, 7], [33, 22, 11, 9.5, 7]]


def test_a_kernel_compiles_once_and_again_when_a_module_that_it_calls_changes(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("WINDWARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/outer.py").write_text(
        "from windward.sim.simd import kernel\nfrom .inner import N\nprint(kernel(lambda: N)())"
    )

    def run(value):
        (tmp_path / "pack/inner.py").write_text(f"N = {value}")
        command = [sys.executable, "-m", "pack.outer"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return int(done.stdout), "Compiling" in done.stderr

    assert [run(1), run(1), run(2)] == [(1, True), (1, False), (2, True)]
