import importlib.metadata
import json
import re
import subprocess
import sys
from pathlib import Path

import margingate

CHECKOUT = Path(__file__).parents[2]
USES = """

@guard(client, "tank")
async def drain(litres: float) -> int:
    return 1


async def use() -> None:
    reveal_type(await drain(1))
    await drain("1")
    client.approval(1)
"""


def run(*args, cwd):
    return subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)


def test_the_installed_package_is_the_one_under_test_and_has_the_products_version(stub):
    assert CHECKOUT / "python/src" not in Path(margingate.__file__).parents
    version = json.loads((CHECKOUT / "package.json").read_text())["version"]
    assert importlib.metadata.version("margingate") == version
    assert importlib.metadata.requires("margingate") is None
    stub.client.request("POST", "/any", {})
    assert stub.headers[0]["user-agent"] == f"margingate-python/{version}"


def test_the_manuals_example_type_checks_and_misuse_does_not(tmp_path):
    examples = re.findall("```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text("utf-8"), re.DOTALL)
    [example] = [each for each in examples if "@guard" in each]
    (tmp_path / "example.py").write_text(example + USES)
    report = run("-m", "mypy", "--strict", "--no-error-summary", "example.py", cwd=tmp_path)
    assert re.findall(r"(?:note|error): (.*?)(?: has incompatible.*)?$", report.stdout, re.MULTILINE) == [
        'Revealed type is "int | margingate._refusal.Refusal"',
        'Argument 1 to "drain"',
        "Argument 1",
    ]


def test_an_sdist_installs(tmp_path):
    built = run("-c", f"import backend; backend.build_sdist({str(tmp_path)!r})", cwd=CHECKOUT / "python/backend")
    assert built.stderr == ""
    [sdist] = tmp_path.iterdir()
    assert run("-m", "pip", "install", "--no-index", "--no-cache-dir", "-t", ".", sdist, cwd=tmp_path).returncode == 0
    assert (tmp_path / "margingate/py.typed").exists()
