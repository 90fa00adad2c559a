"""Published files: found on disk or downloaded, and always checked."""

import gzip
import hashlib
import io
import logging
import os
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import platformdirs

from simcap.errors import StoreError
from simcap.results.files import replacing, user_path

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
_LARGEST_MEMBER = 1 << 26
_DAMAGE = (OSError, EOFError, ValueError, tarfile.TarError, zlib.error)


class Package(NamedTuple):
    """One published file: a gzipped file, or a tar archive of several.

    Attributes:
        members: each unpacked file's ``algorithm:digest``. Packed bytes vary with the packer.
        unpacks_to: the folder that ``tar`` makes of it.
    """

    name: str
    members: Mapping[str, str]
    unpacks_to: str = ""


class Source(NamedTuple):
    """A data set's folder, the addresses that serve its packages, and those packages."""

    name: str
    mirrors: tuple[str, ...]
    packages: tuple[Package, ...]


def cache_folder() -> Path:
    return platformdirs.user_cache_path("simcap") / "data"


def data_folders() -> list[Path]:
    """Where named sets are looked for, in order."""
    own = os.environ.get("SIMCAP_DATA")
    return [user_path(own), cache_folder()] if own else [cache_folder()]


def fetch(source: Source) -> dict[str, bytes]:
    """Every unpacked file's bytes, by name."""
    files: dict[str, bytes] = {}
    missing = []
    for package in source.packages:
        found = _find(source, package)
        files |= found
        if not found:
            missing.append(package)
    while missing:
        files |= _download(source, missing[0], missing)
        del missing[0]
    return files


def not_as_published(path: Path, cause: object) -> StoreError:
    return StoreError(
        f"{path} is damaged or is not the published file ({cause}); replace it, or delete it so "
        "that simcap gets it afresh"
    )


def _find(source: Source, package: Package) -> dict[str, bytes]:
    """The members from the first folder that has them all, unpacked or not."""
    for folder in (root / source.name for root in data_folders()):
        layouts = [
            {
                place / name: Package(name, {name: digest})
                for name, digest in package.members.items()
            }
            for place in (folder, folder / package.unpacks_to)
        ]
        for layout in (*layouts, {folder / package.name: package}):
            if all(map(os.path.isfile, layout)):
                return {k: v for path, held in layout.items() for k, v in _read(path, held).items()}
    return {}


def _read(path: Path, package: Package) -> dict[str, bytes]:
    try:
        return _unpacked(path.read_bytes(), package)
    except _DAMAGE as error:
        raise not_as_published(path, error) from None


def _unpacked(content: bytes, package: Package) -> dict[str, bytes]:
    """Checked members. Nothing is extracted to disk, so an archive's paths can do no harm."""
    # Not told by the name: browsers and proxies unpack a file and leave its name alone.
    packed = content.startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=io.BytesIO(content)) if packed else io.BytesIO(content)
    files = {}
    if package.unpacks_to:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in package.members and member.isfile():
                    files[name] = (archive.extractfile(member) or stream).read(_LARGEST_MEMBER)
    else:
        files = dict.fromkeys(package.members, stream.read(_LARGEST_MEMBER))
    for name, checksum in package.members.items():
        algorithm, digest = checksum.split(":")
        if (
            hashlib.new(algorithm, files.get(name, b""), usedforsecurity=False).hexdigest()
            != digest
        ):
            raise ValueError(f"the checksum of {name} is wrong")
    return files


def _download(source: Source, package: Package, missing: list[Package]) -> dict[str, bytes]:
    folder = cache_folder() / source.name
    advice = (
        f"Get {', '.join(each.name for each in missing)} from {source.mirrors[0]} and put "
        f"{'them' if missing[1:] else 'it'} in {data_folders()[0] / source.name}, or set "
        f"SIMCAP_DATA to a folder that has {source.name}/ in it"
    )
    failures = []
    for url in (mirror + package.name for mirror in source.mirrors):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            failures.append(f"{folder}: {error.strerror}")
            break
        logger.info("Downloading %s to %s", url, folder)
        try:
            files = _unpacked(_received(url), package)
        except _DAMAGE as error:
            failures.append(f"{url}: {_cause(error)}")
            continue
        for name, content in files.items():
            with replacing(folder / name) as file:
                file.write(content)
        return files
    raise StoreError(
        f"dataset={source.name} is not on this machine and cannot be downloaded "
        f"({'; '.join(failures)}). {advice}"
    )


def _received(url: str) -> bytes:
    import pooch
    from tqdm.auto import tqdm

    content = io.BytesIO()
    # pooch ignores a bar whose total is not yet positive.
    with tqdm(total=1, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)(url, content, None)
    return content.getvalue()


def _cause(error: Exception) -> str:
    """A few words in place of the nested reprs that requests gives."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    words = {
        requests.Timeout: "timed out",
        requests.exceptions.SSLError: "no secure connection",
        requests.ConnectionError: "no connection",
        requests.exceptions.ChunkedEncodingError: "cut off",
    }
    return next((text for kind, text in words.items() if isinstance(error, kind)), str(error))
