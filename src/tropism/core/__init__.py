"""What every system shares: errors, files, tables, documents, formulas and reports."""
