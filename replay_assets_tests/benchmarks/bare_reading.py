"""The floor: only the work that no analysis on Dagster and Arrow can do without, on every core.

    python -m replay_assets_tests.benchmarks.bare_reading INCIDENT/data [CLORDID_CSV]

It imports Dagster, parses the three logs, keeps their columns, and finds the message that each ack and each change
names. With CLORDID_CSV it also hashes the IDs and writes them. It checks nothing, applies no rule and stores nothing.
"""

import gc
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from replay_assets.columns.arrays import TEXT, join_text, text_bytes
from replay_assets.columns.digests import hex_digests
from replay_assets.columns.parallel import map_in_order
from replay_assets.columns.text_index import TextIndex
from replay_assets.evidence.pinning import PIECE_BYTES

WHOLE = pa.int64()
JSON_TYPES = {
    "signals.jsonl": dict.fromkeys(("offset", "qty", "limit_px", "ref_offset"), WHOLE)
    | dict.fromkeys(("strategy", "intent", "symbol", "side"), TEXT),
    "acks.jsonl": dict.fromkeys(("ts", "clordid", "status", "reason"), TEXT),
}
CASTS = dict.fromkeys(("ts", "sent_at"), pa.timestamp("ns", "UTC"))
CASTS |= dict.fromkeys(("offset", "ref_offset"), WHOLE) | dict.fromkeys(("clordid", "orig_clordid"), TEXT)


def blocks(log):
    while block := log.read(PIECE_BYTES):
        cut = block.rfind(b"\n") + 1
        log.seek(cut - len(block), os.SEEK_CUR)
        yield pa.BufferReader(pa.py_buffer(block)[:cut])


def kept(name, column):
    if name in CASTS:
        return column.cast(CASTS[name])
    coded = column.dictionary_encode()
    codes = coded.indices.cast(pa.int8() if len(coded.dictionary) < 128 else pa.int16())
    return pa.DictionaryArray.from_arrays(codes, coded.dictionary, safe=False)


def read(path):
    def parsed(block):
        if path.suffix == ".csv":
            options = pyarrow.csv.ReadOptions(use_threads=False, block_size=PIECE_BYTES, column_names=header)
            types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(header, TEXT), strings_can_be_null=True)
            table = pyarrow.csv.read_csv(block, options, convert_options=types)
        else:
            types = pyarrow.json.ParseOptions(pa.schema(JSON_TYPES[path.name]), unexpected_field_behavior="ignore")
            table = pyarrow.json.read_json(block, pyarrow.json.ReadOptions(use_threads=False), types)
        return {name: kept(name, table[name].combine_chunks()) for name in table.column_names}

    with path.open("rb") as log:
        header = log.readline().decode().strip().split(",") if path.suffix == ".csv" else None
        return list(map_in_order(parsed, blocks(log)))


def link(sent, acks):
    index = TextIndex(pa.concat_arrays([block.pop("clordid") for block in sent]))
    named = [block["clordid"] for block in acks] + [block["orig_clordid"] for block in sent]
    return list(map_in_order(index.find, named))


def write_ids(signals, rule, path):
    """Each signal's own ID stands in for that of the signal which it changes."""

    def lines(block):
        is_order = pc.not_equal(block["intent"], "hold")
        orders = {name: block[name].filter(is_order) for name in {*rule["fields"], "offset", "intent", "ref_offset"}}
        texts = join_text(*(orders[name] for name in rule["fields"]), separator=rule["sep"])
        ids = hex_digests(texts, rule["hash"], rule["hex_len"])
        changed = pc.if_else(orders["ref_offset"].is_valid(), ids, None)
        return text_bytes(join_text(orders["offset"], orders["intent"], ids, changed, "\n", separator=","))[0].data

    with path.open("wb") as report:
        report.writelines(map_in_order(lines, signals))


def main(data, clordid_csv=None):
    gc.disable()
    with ThreadPoolExecutor(2) as threads:
        logs = threads.map(read, (data / name for name in ("signals.jsonl", "sent.csv", "acks.jsonl")))
        import dagster

        dagster.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}})
        signals, sent, acks = logs
        linked = threads.submit(link, sent, acks)
        if clordid_csv:
            write_ids(signals, json.loads((data / "policy.json").read_text())["clordid"], clordid_csv)
        linked.result()
    gc.freeze()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
