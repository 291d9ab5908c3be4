"""Tables as people save them: CSV in any dialect, and workbooks."""

from tropism.core.tables.reader import read_table
from tropism.core.tables.table import Table, column_key
from tropism.core.tables.writer import table_text, write_table

__all__ = ["Table", "column_key", "read_table", "table_text", "write_table"]
