"""The process around the command."""

import gc
import signal
import sys


def run() -> None:
    # The libraries make many lasting objects as they load. Collecting garbage among them, then and
    # at exit, would take a fifth of a short job.
    gc.set_threshold(200_000)
    # Exit by an exception, which removes the unfinished outputs, since they hold users' rows.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))
    try:
        from nearkin.cli import main

        # Click would expand a quoted pattern on Windows, where we take it for one list of parts.
        main(prog_name="nearkin", windows_expand_args=False)
    except KeyboardInterrupt:  # before any verb has begun
        raise SystemExit(130) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
