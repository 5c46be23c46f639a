"""Loading a server with wrk."""

import re
import subprocess

UNITS = {"B": 1, "KB": 2**10, "MB": 2**20, "GB": 2**30}


def load(url: str, connections: int) -> tuple[float, float]:
    """Requests and bytes a second."""
    command = ["wrk", "-t1", f"-c{connections}", "-d3", "--timeout", "30"]
    command += ["-H", "Accept: text/html", url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    found = re.search(r"Requests/sec: +([\d.]+)\nTransfer/sec: +([\d.]+)(\w+)", text)
    if not found or "Non-2xx" in text:
        raise RuntimeError(f"{url} did not answer properly:\n{text}")
    return float(found[1]), float(found[2]) * UNITS[found[3]]
