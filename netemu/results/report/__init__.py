"""The report: one HTML page that needs no script, no other file and no network."""

from netemu.results.report.page import write_report
from netemu.results.report.runs import Groups, name_runs

__all__ = ["Groups", "name_runs", "write_report"]
