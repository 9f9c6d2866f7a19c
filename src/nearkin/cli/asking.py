"""nearkin similar, unusual, lookalikes and fill"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearkin.cli.flags import TWO_FILES, Verb, declared, second_file_options, second_file_reading
from nearkin.cli.output import (
    Drafts,
    drafts,
    format_option,
    output_option,
    report_option,
    table_format,
)
from nearkin.cli.terminal import verb
from nearkin.core.job_options import Filling, Pairing, Shortlist
from nearkin.core.notices import collect_notices
from nearkin.core.reading import Reading
from nearkin.core.settings import ColumnOptions

if TYPE_CHECKING:
    from nearkin.api.questions import Question
    from nearkin.tasks.answers import Answer


def job(own: Any) -> Callable[[Any], Any]:
    """What the four commands share, around their own options."""
    format = format_option("text", "csv", "json", help="By default text on a terminal, else csv.")
    return lambda work: output_option(format(declared(own, ColumnOptions, Reading)(verb(work))))


@click.command(
    cls=Verb, short_help="List the rows most like each row, or near duplicates.", epilog=TWO_FILES
)
@click.argument("first", metavar="TABLE")
@click.argument("second", required=False, metavar="[NEW]")
@second_file_options()
@job(Pairing)
def similar(**given: Any) -> None:
    """List the rows of TABLE, a table or a saved model, that are most like each of its rows.

    With NEW, they are those most like each row of NEW, which links two lists. With --top, only the
    closest pairs are listed, which finds near duplicates.
    """
    with _asked(given) as (question, written):
        _present(question.similar(), given, written)


@click.command(cls=Verb, short_help="List the rows least like the others.", epilog=TWO_FILES)
@click.argument("first", metavar="TABLE")
@click.argument("second", required=False, metavar="[NEW]")
@second_file_options()
@job(Shortlist)
def unusual(**given: Any) -> None:
    """List the rows of TABLE, or else of NEW, with those least like the rows of TABLE first.

    An ordinary row has a score of 1. The reason names the cells that set a row apart.
    """
    with _asked(given) as (question, written):
        _present(question.unusual(), given, written)


@click.command(cls=Verb, short_help="List the prospects most like the customers.", epilog=TWO_FILES)
@click.argument("first", metavar="CUSTOMERS")
@click.argument("second", metavar="PROSPECTS")
@second_file_options()
@report_option
@job(Shortlist)
def lookalikes(**given: Any) -> None:
    """List the rows of PROSPECTS, with those most like the rows of CUSTOMERS first.

    The average prospect has a likeness of 1. One who is already a customer is marked, not ranked.
    """
    with _asked(given, given["report"]) as (question, written), collect_notices() as notices:
        found = question.lookalikes()
        _present(found.answers, given, written)
        if given["report"]:
            from nearkin.report.lookalike_page import lookalike_report

            page = lookalike_report(found, question.settings, notices)
            written.files[given["report"]].write(page.html.encode())


@click.command(cls=Verb, short_help="Fill a table's gaps from the most similar rows.")
@click.argument("first", metavar="TABLE")
@job(Filling)
def fill(**given: Any) -> None:
    """Write TABLE with its gaps filled, and a column that names each row's filled cells.

    Every other cell stays as typed. A note gives each column's error on held-out rows.
    """
    with _asked(given) as (question, written):
        _present([question.fill()], given, written)


@contextmanager
def _asked(
    given: Mapping[str, Any], report: Path | None = None
) -> Iterator[tuple["Question", Drafts]]:
    from nearkin.api.questions import Question
    from nearkin.tables.write import check_ending

    check_ending(report, "html", "htm")
    table_format(given["output"], given["format"])  # a wrong name is refused before the work
    first, second = given["first"], given.get("second")
    reading = None if second is None else second_file_reading(given)
    with drafts([given["output"], report], [first, second]) as written:
        yield Question(first, second, given, reading), written


def _present(answers: Iterable["Answer"], given: Mapping[str, Any], written: Drafts) -> None:
    from nearkin.report.answer_views import answer_sheet, answers_text
    from nearkin.report.layout import text_width
    from nearkin.tables import Table
    from nearkin.tables.workbook_out import check_fits, write_workbook
    from nearkin.tables.write import write_frames

    format, file = table_format(given["output"], given["format"]), written.files[given["output"]]
    if format == "text":
        written.texts.append(answers_text(list(answers), text_width()))
    elif format == "xlsx":
        answers = list(answers)  # too many are refused before the slow writing
        check_fits((Table("The result", a.cells, a.rows.row_numbers) for a in answers), None)
        write_workbook(map(answer_sheet, answers), file)
    else:
        write_frames((a.json_table if format == "json" else a.table for a in answers), file, format)
