"""FIX logs as a source: `wire` finds messages, `session` puts them in order, `orders` and `reports` fill the tables."""

from replay_assets.evidence.fix.options import ImportOptions
from replay_assets.evidence.fix.sniffing import looks_like_drop_copy, looks_like_fix_log
from replay_assets.evidence.fix.source import read_fix_logs, read_logs

__all__ = ["ImportOptions", "looks_like_drop_copy", "looks_like_fix_log", "read_fix_logs", "read_logs"]
