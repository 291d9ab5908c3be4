"""Alembic's entry. `store.database` hands it an open connection, within a transaction."""

from alembic import context

from tropism.tuning.store.schema import VERSION_TABLE

if __name__ == "env_py":  # the name under which Alembic runs this file
    context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE)
    context.run_migrations()
