"""Parse the command line, and report user errors without a traceback."""

import argparse
import sys
from collections.abc import Sequence

from skewbench.cli import check, fit, init, predict, run, validate
from skewbench.execution.snakemake_process import WorkflowError
from skewbench.utils.errors import InputError

_COMMANDS = {
    "init": (init, "create a study directory in which `snakemake --cores N` works"),
    "check": (check, "show how a data file is parsed"),
    "run": (run, "compare methods on a data file, and write a report"),
    "fit": (fit, "fit a study's recommended method, or another, on all rows and save it"),
    "predict": (predict, "score a new file with a saved model"),
    "validate": (validate, "evaluate a saved model on new labeled data (external validation)"),
}
_USAGE_EXAMPLE = """example:
  skewbench check trial.csv --label outcome
  skewbench run trial.csv --label outcome --out study
  skewbench fit study
  skewbench predict study/results/main/models/trial/auto.model new.csv
"""


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="skewbench",
        description="Which way of handling class imbalance really works on this data?",
        epilog=_USAGE_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        module.add_arguments(subparsers.add_parser(name, help=summary, description=description))
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        return print(f"skewbench {version('skewbench')}")
    if not args.command:
        return parser.print_help()
    try:
        return _COMMANDS[args.command][0].main(args)
    except BrokenPipeError:  # The consumer, such as `head`, closed the pipe.
        sys.stderr.close()
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except WorkflowError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
