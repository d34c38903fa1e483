"""XLSX. XlsxWriter makes the empty workbook, and the shards' deflated rows go into its sheets."""

from exportgate.formats.xlsx.workbook import Xlsx

__all__ = ["Xlsx"]
