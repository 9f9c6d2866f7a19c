"""The process around the command."""

import gc


def run() -> None:
    # The libraries make many lasting objects as they load. Sweeping through them again and again,
    # and once more at exit, took a fifth of a short job.
    gc.set_threshold(200_000)
    try:
        from nearkin.cli import main

        main(prog_name="nearkin")
    except KeyboardInterrupt:  # before any verb has begun
        raise SystemExit(130) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
