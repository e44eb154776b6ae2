"""Builds the package (PEP 517 and 660) with the standard library alone."""

import base64
import email
import hashlib
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "src"
METADATA = (ROOT / "PKG-INFO").read_bytes()
STEM = "{Name}-{Version}".format_map(email.message_from_bytes(METADATA))
WHEEL = b"Wheel-Version: 1.0\nGenerator: margingate\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _sources() -> list[Path]:
    return sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("py.typed")])


def _record(path: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(data)}\n"


def _write_wheel(directory: str, contents: dict[str, bytes]) -> str:
    name, info = f"{STEM}-py3-none-any.whl", f"{STEM}.dist-info"
    files = {**contents, f"{info}/METADATA": METADATA, f"{info}/WHEEL": WHEEL}
    records = "".join(_record(path, data) for path, data in files.items())
    files[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(Path(directory, name), "w") as wheel:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _write_wheel(
        wheel_directory, {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in _sources()}
    )


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _write_wheel(wheel_directory, {"margingate.pth": bytes(SOURCE) + b"\n"})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{STEM}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz") as sdist:
        for path in [ROOT / "PKG-INFO", ROOT / "pyproject.toml", Path(__file__).resolve(), *_sources()]:
            sdist.add(path, f"{STEM}/{path.relative_to(ROOT).as_posix()}")
    return name
