"""`report`."""

from argparse import Namespace

from simstudy.api import load


def report(arguments: Namespace) -> int:
    run = load(arguments.folder)
    if arguments.table:
        from simstudy.report.formats import format_table

        print(format_table(run, arguments.table), end="")
    else:
        from simstudy.report.pages import write_report

        print(write_report(run))
    return 0
