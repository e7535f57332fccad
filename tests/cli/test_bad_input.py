import pytest

from cpgen_isaac.task.registry import find_task

LIFT = find_task("Lift").folder
GENERATE = "generate --task LiftG --num_demos 2 --output_file out.hdf5"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (GENERATE.replace("LiftG", "Lfit"), "unknown task 'Lfit'. Did you mean Lift?"),
        (f"{GENERATE} --input_file missing.hdf5 --skills good.yaml", "missing.hdf5 does not exist"),
        (f"{GENERATE} --input_file cut.hdf5 --skills good.yaml", "cut.hdf5 is cut off"),
        (f"{GENERATE} --input_file good.yaml --skills good.yaml", "good.yaml cannot be read as HDF5"),
        (f"{GENERATE} --input_file old.hdf5 --skills good.yaml good.yaml", "one --skills file for each"),
        (f"{GENERATE} --skills missing.yaml", "missing.yaml: No such file"),
        (f"{GENERATE} --skills object.yaml", "unknown object 'ball'"),
        (f"{GENERATE} --skills steps.yaml", "[20, 9999]"),
        (f"{GENERATE} --cell good.yaml", "skills: unknown key"),
        (f"{GENERATE} --cell crowded.yaml", "31 is the most"),
        (f"{GENERATE} --scale_range ball=1,2", "unknown scale range 'ball'"),
        (f"{GENERATE} --device cuda:99", "no device 'cuda:99'"),
        (f"{GENERATE} --device cpu --planner curobo", "cuRobo"),
        (GENERATE.replace("out.hdf5", "old.hdf5"), "old.hdf5 exists"),
        (GENERATE.replace("out.hdf5", "old.hdf5 --resume"), "other settings"),
        (GENERATE.replace("out.hdf5", "cut.hdf5 --resume"), "cut.hdf5 is cut off"),
        (GENERATE.replace("out.hdf5", "old.hdf5/out.hdf5"), "cannot write"),
        (GENERATE.replace("out.hdf5", "old.hdf5 --overwrite --input_file old.hdf5"), "is the source demo"),
        ("inspect cut.hdf5", "cut off"),
        ("replay old.hdf5 --demos 5", "has 1 demos"),
        ("replay old.hdf5 --attempts 5", "no attempt 5"),
        ("render old.hdf5 --output_file cut.hdf5", "cut.hdf5 exists"),
        ("render old.hdf5 --output_file out.hdf5 --cell table.yaml", "changes `table`"),
        ("merge old.hdf5 old.hdf5 --output_file out.hdf5", "both hold attempt 0"),
    ],
)
def test_one_message_names_the_cause_and_no_file_changes(cpgen, tmp_path, command, message):
    source = (LIFT / "source.hdf5").read_bytes()
    files = {
        "old.hdf5": source,
        "cut.hdf5": source[: len(source) // 2],
        "good.yaml": (LIFT / "skills.yaml").read_bytes(),
        "object.yaml": b"skills: [{steps: [20, 60], reference: ball}]",
        "steps.yaml": b"skills: [{steps: [20, 9999], reference: cube}]",
        "crowded.yaml": b"obstacles:\n" + b"- {position: [1, 1, 1], size: [0.1, 0.1, 0.1]}\n" * 30,
        "table.yaml": b"table: {friction: 0.5}",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = cpgen(*command.split(), cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and message in line and not result.stdout
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("command", ["tasks", "generate", "inspect", "replay", "render", "merge", "export"])
def test_help_has_an_example(cpgen, command):
    assert f"example:\n  cpgen {command}" in cpgen(command, "--help").stdout
