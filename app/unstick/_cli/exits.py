"""The exit statuses, as errors that click prints to standard error."""

import click


class NotDoneError(click.ClickException):
    exit_code = 1


class BadInputError(click.ClickException):
    """Wrong usage or config."""

    exit_code = 2


class NoSupervisorError(click.ClickException):
    exit_code = 3
