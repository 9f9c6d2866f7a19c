"""Which jobs compile the search while they learn. Importing this loads no learner."""

ROWS_FOR_ALL_LEARNERS = 300  # with fewer, only the additive model helps, and nothing is compiled


def compile_search_ahead(rows: int, threads: int, *, has_caps: bool = False) -> None:
    if rows >= ROWS_FOR_ALL_LEARNERS and threads > 1:
        from nearkin.search.ahead import compile_ahead  # it loads Numba

        compile_ahead(has_caps=has_caps)
