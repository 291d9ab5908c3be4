"""Tables as people save them: CSV in any dialect, and workbooks."""

from tropism.core.tables.clock import AmbiguousClockError, Clock, read_clock
from tropism.core.tables.reader import EmptyTableError, read_table
from tropism.core.tables.table import Table, column_key
from tropism.core.tables.units import SECONDS_IN, is_unit, split_unit, time_unit
from tropism.core.tables.writer import table_text, write_table

__all__ = [
    "SECONDS_IN",
    "AmbiguousClockError",
    "Clock",
    "EmptyTableError",
    "Table",
    "column_key",
    "is_unit",
    "read_clock",
    "read_table",
    "split_unit",
    "table_text",
    "time_unit",
    "write_table",
]
