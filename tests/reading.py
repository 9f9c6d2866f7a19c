"""Read a table's known rows without fitting anything."""

from typing import NamedTuple

from nearkin.columns.schema import Schema
from nearkin.core.options import checked
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.data.dataset import Dataset
from nearkin.data.target import Target
from nearkin.data.target_column import read_known
from nearkin.tables import read_table


class Known(NamedTuple):
    rows: Dataset
    target: Target

    @property
    def values(self):
        return self.rows.main_values

    @property
    def columns(self):
        return self.rows.schema.columns

    @property
    def compared(self):
        return self.rows.schema.compared


def reading(**options):
    return checked(Reading, options)


def known_rows(source, new=None, **options):
    """The options are those of `nearkin.fit`."""
    table, new = read_table(source, reading(**options)), new and read_table(new)
    return Known(*read_known(table, checked(Settings, options), reading(**options), new))


def encode(columns, source, **options):
    """The main values of new rows, read as these columns were."""
    schema = Schema(tuple(columns), tuple(column.name for column in columns))
    return Dataset.encode(read_table(source), schema, reading(**options)).main_values
