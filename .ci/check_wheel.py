"""Build the wheel, install it in a new environment outside the checkout, and use it there."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ASSETS_QUERY = json.dumps({"query": "{ assetNodes { assetKey { path } } }"}).encode()


def build_wheel(folder: Path) -> Path:
    # From a copy, so that nothing left in build/ can stand in for a file that is not packaged.
    source = folder / "source"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "drift_pipeline", source / "drift_pipeline", ignore=ignore)
    expected = {p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    command = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, source]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        if missing := sorted(expected - set(packed.namelist())):
            sys.exit(f"Not in the wheel; see package-data in pyproject.toml: {missing}")
    return wheel


def install(wheel: Path, folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    pip = [scripts / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", wheel], check=True)
    return scripts / "drift"


def check_demo(drift: Path, environment: dict[str, str]) -> None:
    command = [drift, "demo", "--json", "-"]
    done = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE)
    report = json.loads(done.stdout)
    if report["method"] != "semantic" or not report["findings"]:
        sys.exit(f"The demo found nothing by meaning: {report['warnings']}")


def check_ui(drift: Path, environment: dict[str, str]) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [drift, "ui", "--demo", "--port", str(port)]
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/graphql", ASSETS_QUERY, {"Content-Type": "application/json"}
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as ui:
        try:
            if not ui.stdout.readline():
                sys.exit("The UI did not start.")
            deadline = time.monotonic() + 120
            while b"drift_report" not in direct.open(request, timeout=120).read():
                if time.monotonic() > deadline:
                    sys.exit("The UI does not show the graph.")
                time.sleep(1)
        finally:
            ui.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        drift = install(build_wheel(folder), folder / "environment")
        (user := folder / "user").mkdir()
        kept = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
        environment = kept | {"HOME": str(user), "USERPROFILE": str(user)}
        os.chdir(user)
        try:
            check_demo(drift, environment)
            check_ui(drift, environment)
        finally:
            os.chdir(ROOT)
    print("The installed wheel runs `drift demo` and `drift ui`.")


if __name__ == "__main__":
    main()
