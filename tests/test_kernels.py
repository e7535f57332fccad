import importlib
from pathlib import Path

import pytest
import warp as wp

import cpgen_isaac

ROOT = Path(cpgen_isaac.__file__).parent
MODULES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
    for path in sorted(ROOT.rglob("*.py"))
    if "@wp.kernel" in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_every_kernel_compiles_for_an_h100(name, tmp_path):
    wp.compile_aot_module(importlib.import_module(name), arch=90, module_dir=tmp_path, use_ptx=True)
    (ptx,) = tmp_path.rglob("*.ptx")
    assert ".target sm_90" in ptx.read_text()
