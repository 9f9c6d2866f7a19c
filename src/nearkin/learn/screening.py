"""Keep a text column that nobody asked for only if held-out rows show that its words help."""

from dataclasses import replace

from nearkin.columns.inference import learns_space, note_left_out, nothing_to_compare
from nearkin.core.advice import Option
from nearkin.core.notices import note
from nearkin.core.settings import Settings
from nearkin.core.text import quote_some
from nearkin.data.dataset import Dataset
from nearkin.data.target import Target
from nearkin.tables.table import Table

_NO_HELP = ", and its words did not help on held-out rows"


def screen_texts(
    rows: Dataset, target: Target, settings: Settings, new: Table | None = None
) -> Dataset:
    """The rows with no column on trial. One that the `new` rows lack is left out untried."""
    schema = rows.schema
    if not schema.on_trial:
        return rows
    learns = learns_space(len(rows), settings) and target.varies
    from nearkin.learn.text_trial import helpful_texts

    tried = [one.name for one in schema.on_trial if learns and (new is None or new.match(one.name))]
    kept = helpful_texts(rows, target, tried) if tried else []
    dropped = {
        one.name: replace(one, reason=one.reason + _NO_HELP * (one.name in tried))
        for one in schema.on_trial
        if one.name not in kept
    }
    columns = tuple(dropped.get(column.name, column) for column in schema.columns)
    if not (order := tuple(name for name in schema.order if name not in dropped)):
        raise nothing_to_compare("The table", list(dropped.values()), None)
    note_left_out(list(dropped.values()))
    if kept:
        note(
            "text",
            f"Comparing the words of {quote_some(kept)}, since they help on held-out rows. Such "
            f"text is shown with similar rows and saved with a model; to keep it out, pass "
            f"{Option('ignore', kept[0])}.",
            columns=kept,
        )
    return rows.conformed(replace(schema, columns=columns, order=order, on_trial=None))
