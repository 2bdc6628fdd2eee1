"""Gathers the commands, and turns errors into a message and an exit status."""

import importlib
import io
import os
import pkgutil
import sys

import typer

from drift_pipeline.cli import commands
from drift_pipeline.errors import DriftError, UsageError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find the rules you keep repeating to your coding agents. Start with `drift run`.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def run_app() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # The console may not be UTF-8.
    try:
        build_app()(prog_name="drift")
    except DriftError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
