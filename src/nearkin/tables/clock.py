"""Durations as a spreadsheet shows them, such as 26:00:00."""

import polars as pl

_CLOCK = r"^(-?)([0-9]{1,8}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)$"


def clock_text(durations: pl.Series) -> pl.Series:
    micros = pl.lit(durations.dt.total_microseconds())
    size = micros.abs()

    def digits(part: pl.Expr, count: int) -> pl.Expr:
        return part.cast(pl.String).str.zfill(count)

    text = pl.format(
        "{}{}:{}:{}.{}",
        pl.when(micros < 0).then(pl.lit("-")).otherwise(pl.lit("")),
        digits(size // 3_600_000_000, 2),
        digits(size // 60_000_000 % 60, 2),
        digits(size // 1_000_000 % 60, 2),
        digits(size % 1_000_000, 6),
    )
    text = text.str.strip_chars_end("0").str.strip_suffix(".")
    return pl.select(text.alias(durations.name)).to_series()


def clock_durations(texts: pl.Series) -> pl.Series:
    """The reverse of `clock_text`. Any other text gives null."""
    sign, hours, minutes, seconds = texts.str.extract_groups(_CLOCK).struct.unnest()
    micros = (hours.cast(pl.Int64) * 60 + minutes.cast(pl.Int64)) * 60_000_000
    micros += (seconds.cast(pl.Float64) * 1e6).round().cast(pl.Int64)
    return micros.zip_with(sign == "", -micros).cast(pl.Duration("us")).alias(texts.name)
