"""The files in `venue/` as one history."""

from collections.abc import Mapping, Sequence

import pandas as pd

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text.fields import shown
from replay_assets.evidence.venues.bookings import each_booked_once
from replay_assets.evidence.venues.caveats import caveats_on
from replay_assets.evidence.venues.conversion import Converted, convert_pages
from replay_assets.evidence.venues.files_read import files_read
from replay_assets.evidence.venues.pages import MAX_PAGES, MAX_RECORDS, Page, read_pages
from replay_assets.evidence.venues.profile import PROFILE_SUFFIX, Shape, load_profiles
from replay_assets.evidence.venues.records import ENDED, FILLS, OPEN, ORDERS, TABLES, History
from replay_assets.evidence.venues.snapshots import in_order_of_progress
from replay_assets.model.evidence import INSTRUMENTS, Reading
from replay_assets.model.provenance import FileRead, Notes
from replay_assets.model.settings import Policy


def read_venue_histories(files: Sequence[EvidenceFile], policy_json: Policy) -> Reading:
    if not files:
        return Reading()
    own_profiles = [file for file in files if file.path.suffix.lower() == PROFILE_SUFFIX]
    exports = [file for file in files if file not in own_profiles]
    if not exports:
        raise EvidenceError(files[0].path, None, "there is a venue profile here, but no export for it to read")
    shapes = [shape for profile in load_profiles(own_profiles) for shape in profile.shapes.values()]
    pages = dict(enumerate(_all_pages(exports, shapes)))
    by_shape: dict[Shape, dict[int, Page]] = {}
    for number, page in pages.items():
        by_shape.setdefault(page.shape, {})[number] = page
    converted = [
        part
        for shape, own in by_shape.items()
        if any(page.records for page in own.values())
        for part in convert_pages(own, shape, policy_json.timezone)
        if len(part.rows)
    ]
    for part in converted:
        _refuse_misspelt_fields(part, [pages[number] for number in part.rows["page"].unique()])
    unfinished = [part for part in converted if _is_unfinished(by_shape.get(part.shape, {}), part.rows)]

    paths = {number: page.path for number, page in pages.items()}
    rows = {
        kind: [part.rows.drop(columns=["zoned", "unzoned"]) for part in converted if part.shape.kind == kind]
        for kind in TABLES
    }
    orders = in_order_of_progress(ORDERS.concat(rows["orders"]), paths)
    fills = each_booked_once(FILLS.concat(rows["fills"]), paths)
    profiles = {part.shape.profile.name: part.shape.profile for part in converted}
    listings = [_fully_listed(part) for part in converted if part.shape.kind == "orders" and part not in unfinished]
    return History(
        instruments=INSTRUMENTS.concat(_instruments(part.rows) for part in converted),
        notes=Notes(
            files=(
                *(FileRead(name=file.path.name, taken_for="venue profile") for file in own_profiles),
                *files_read(exports, converted),
            ),
            caveats=tuple(caveats_on(converted, unfinished)),
            venue=next(iter(profiles)) if len(profiles) == 1 else None,
        ),
        orders=orders,
        fills=fills,
        listed=pd.concat(listings, ignore_index=True) if listings else ORDERS.empty(),
        assets={own: usual for profile in profiles.values() for own, usual in profile.assets.items()},
    )


def _all_pages(exports: Sequence[EvidenceFile], shapes: Sequence[Shape]) -> list[Page]:
    pages: list[Page] = []
    errors, records = [], 0
    for file in exports:
        try:
            for page in read_pages(file, shapes):
                pages.append(page)
                records += len(page.records)
                if records > MAX_RECORDS or len(pages) > MAX_PAGES:
                    limit = f"{MAX_RECORDS:,} records on {MAX_PAGES:,} pages"
                    raise OverflowError(f"with this file the exports pass the limit of {limit}; export a shorter span")
        except EvidenceError as error:
            errors.append(error)
        except OverflowError as error:
            raise EvidenceError(file.path, None, str(error)) from None
    if errors:
        raise EvidenceError.of_all(errors[:10])
    return pages


def _refuse_misspelt_fields(part: Converted, pages: Sequence[Page]) -> None:
    """A wrong path in a user's profile would pass for a field that is always empty."""
    for name in part.shape.own_fields:
        paths = [path for source in part.shape.fields[name] for path in source.joined_paths if path[0] not in "/$"]
        if not paths or part.rows[name].notna().any():
            continue
        keys = [f'"{path.removesuffix(".#").rpartition(".")[2]}"'.encode() for path in paths]
        if not any(key in bytes(record) for page in pages for record in page.records for key in keys):
            cause = f"no record has {shown(paths[0])}, where the profile {part.shape.profile.name} looks for {name}"
            raise EvidenceError(pages[0].path, None, f"{cause}; correct that field, or remove it")


def _is_unfinished(pages: Mapping[int, Page], rows: pd.DataFrame) -> bool:
    """Every page that speaks of it says that more follow, or the pages count more records than they hold."""
    if {page.says_more for page in pages.values()} - {None} == {True}:
        return True
    totals = {number: page.total for number, page in pages.items() if page.total and page.records}
    counted = rows.loc[rows["page"].isin(list(totals)), rows.columns.intersection(["order_id", "exec_id"])]
    return max(totals.values(), default=0) > len(counted.drop_duplicates())


def _fully_listed(part: Converted) -> pd.DataFrame:
    """A page may be the answer to a question about open, closed or filled orders alone, unless it shows otherwise."""
    page, state, has_filled = part.rows["page"], part.rows["state"], part.rows["cum_qty"] != "0"
    signs = [state.isin(ENDED)]
    if not part.shape.listing.lists_open_with_ended:
        signs = [state.isin(ENDED) & has_filled, state.isin(OPEN) & ~has_filled]
    full = set.intersection(*(set(page[sign].unique()) for sign in signs))
    return part.rows.loc[page.isin(full), ["page", "key"]]


def _instruments(rows: pd.DataFrame) -> pd.DataFrame:
    valued = ["symbol", "multiplier", "currency", "pricing"]
    stated = rows[["file", "line", *valued]].drop_duplicates(valued).dropna(subset="symbol")
    return INSTRUMENTS.conform(stated.dropna(subset=valued[1:], how="all"))
