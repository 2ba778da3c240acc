"""Archives and compressed files, opened into scratch space."""

import gzip
import tempfile
import zlib
from pathlib import Path

from runner.archives import extract, is_archive
from runner.errors import InputError
from triage.importers.places import Place

MAX_NESTING = 3  # GitHub wraps an uploaded tar in a zip.
MAX_GZIP_BYTES = 16 * 2**30

_ARCHIVE_STARTS = (b"PK\x03\x04", b"\xfd7zXZ\x00", b"BZh91AY")


def unpack(file: Place, scratch: Path, depth: int, left_out: list[str]) -> Place | None:
    """The folder or file inside `file`, which lies `depth` archives deep; None if it is plain."""
    with file.path.open("rb") as stream:
        start = stream.read(512)
    is_gzip = start.startswith(b"\x1f\x8b") and not is_archive(file.name)
    # Models and tensors are zip files too, so only a file with no suffix is known by its content.
    unnamed_archive = "." not in file.name and start.startswith(_ARCHIVE_STARTS)
    if not (is_gzip or unnamed_archive or start[257:262] == b"ustar" or is_archive(file.name)):
        return None
    if depth >= MAX_NESTING:
        raise InputError(f"{file}: archives are nested over {MAX_NESTING} deep")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if is_gzip:
        return file.unpacked_to(_gunzip(file, folder / "content"))
    links: list[Path] = []
    extract(file.path, folder, on_link=links.append)
    left_out += [f"{file}/{link}: a link or a device, which is not unpacked" for link in links]
    return file.unpacked_to(folder)


def _gunzip(file: Place, target: Path) -> Path:
    try:
        with gzip.open(file.path) as packed, target.open("wb") as plain:
            while chunk := packed.read(2**20):
                plain.write(chunk)
                if plain.tell() > MAX_GZIP_BYTES:
                    raise InputError(f"{file}: expands past {MAX_GZIP_BYTES // 2**30} GB")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file}: not a readable gzip file: {error}") from error
    return target
