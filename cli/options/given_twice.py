"""A rule for every command's options."""

from typing import Any

from typer.core import TyperCommand


class StrictCommand(TyperCommand):
    """Refuses an option that is given twice and is not repeatable, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "count", False)):
                ctx.fail(f"{option.opts[0]} is given more than once, and is not repeatable")
        return super().parse_args(ctx, args)
