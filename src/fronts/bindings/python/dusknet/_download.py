"""The transfer behind the library's downloads. What to fetch, retry and keep is decided there."""

import http.client
import shutil
import urllib.error
import urllib.request
from pathlib import Path

SILENT_SECONDS = 20


def fetch(address: str, authorization: str, path: Path) -> int | str:
    """Returns the HTTP status, or else why there is none."""
    if not address.startswith(("http://", "https://")):
        return "it is not an http or https address"
    try:
        request = urllib.request.Request(address)
        if authorization:
            request.add_unredirected_header("Authorization", authorization)
        with urllib.request.urlopen(request, timeout=SILENT_SECONDS) as response, open(path, "wb") as file:
            shutil.copyfileobj(response, file)
            return "it was cut short" if response.length else int(response.status)
    except urllib.error.HTTPError as error:
        return error.code
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(error)
