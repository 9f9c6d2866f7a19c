"""--report and --plot, which are written together with a verb's other output or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from nearkin.errors import InputError
from nearkin.model import Model
from nearkin.notices import collect_notes
from nearkin.report.preview import Preview
from nearkin.results import Result
from nearkin.settings import Listing
from nearkin.sources import Source
from nearkin.tables.write import check_ending, whole_file


@dataclass(frozen=True)
class Pictures:
    report: BinaryIO | None
    plot: BinaryIO | None
    plot_format: str
    columns: tuple[str, ...]
    notes: list[str]

    def run(self, model: Model, source: Source, listing: Listing, show: int) -> Iterator[Result]:
        """The model's results. The pictures are drawn once the last has passed."""
        if self.report is None and self.plot is None:
            return model.run(source, listing)
        if self.plot:
            from nearkin.report.plane import named_columns

            named_columns(model.fitted, self.columns)  # a wrong name is refused before the work
        preview = Preview(model.fitted, listing)
        return self._then_draw(model.run(source, listing, preview), preview, model, show)

    def _then_draw(
        self, results: Iterable[Result], preview: Preview, model: Model, show: int
    ) -> Iterator[Result]:
        yield from results
        if self.report:
            from nearkin.report.page import prediction_report

            page = prediction_report(preview, [*model.notes, *self.notes], show)
            self.report.write(page.html.encode())
            self.report.flush()
        if self.plot:
            from nearkin.report.plot import draw_plot

            plot = draw_plot(model.fitted, preview.first_rows, self.columns, preview.positive)
            plot.savefig(self.plot, format=self.plot_format)
            self.plot.flush()


@contextmanager
def drafts(report: Path | None, plot: Path | None, columns: tuple[str, ...]) -> Iterator[Pictures]:
    """Files that take their places when the block has ended well, with the notes made in it."""
    if columns and plot is None:
        raise InputError("--plot-column goes with --plot FILE.png. Pass both.")
    check_ending(report, "html", "htm")
    plot_format = check_ending(plot, "png", "svg")
    with ExitStack() as stack:
        files = [stack.enter_context(whole_file(path)) if path else None for path in (report, plot)]
        yield Pictures(
            files[0], files[1], plot_format, columns, stack.enter_context(collect_notes())
        )
