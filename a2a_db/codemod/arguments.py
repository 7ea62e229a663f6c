"""Reading and rearranging the arguments of a call, in the layout that its author chose."""

from collections.abc import Sequence
from functools import lru_cache

import libcst as cst

from a2a_db.codemod.analysis.nodes import code

_TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


def bind(call: cst.Call, positional: Sequence[str]) -> dict[str, cst.Arg] | None:
    """The arguments by the name of their parameter, or None where `*` or `**` hides them."""
    if any(arg.star for arg in call.args) or sum(arg.keyword is None for arg in call.args) > len(positional):
        return None
    return {arg.keyword.value if arg.keyword else positional[at]: arg for at, arg in enumerate(call.args)}


@lru_cache(maxsize=4096)
def expression(source: str) -> cst.BaseExpression:
    """Parses an expression that may run over several lines, as one may inside brackets."""
    holder = cst.parse_expression(f"_({source})")
    return cst.ensure_type(holder, cst.Call).args[0].value


def named(name: str | None, value: cst.BaseExpression | str, like: cst.Arg | None = None) -> cst.Arg:
    """The argument `name=value`, with the comments of the one that it replaces."""
    value = expression(value) if isinstance(value, str) else value
    if like is None:
        like = cst.Arg(value)
    if name is None:
        return like.with_changes(value=value, keyword=None, equal=cst.MaybeSentinel.DEFAULT)
    return like.with_changes(value=value, keyword=cst.Name(name), equal=like.equal if like.keyword else _TIGHT)


def _gap(arg: cst.Arg) -> cst.BaseParenthesizableWhitespace:
    return arg.comma.whitespace_after if isinstance(arg.comma, cst.Comma) else arg.whitespace_after_arg


def _without_comments(gap: cst.BaseParenthesizableWhitespace) -> cst.BaseParenthesizableWhitespace:
    if isinstance(gap, cst.ParenthesizedWhitespace):
        return gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=())
    return gap


def with_arguments(call: cst.Call, args: Sequence[cst.Arg], function: str | None = None) -> cst.Call:
    """`call` with other arguments, one to a line if it had them so. Each keeps the comment that follows it."""
    if function is not None:
        call = call.with_changes(func=expression(function))
    if not call.args or not args:
        plain = [arg.with_changes(comma=cst.MaybeSentinel.DEFAULT) for arg in args]
        return call.with_changes(args=plain, whitespace_before_args=cst.SimpleWhitespace(""))
    between = _gap(call.args[0]) if len(call.args) > 1 else call.whitespace_before_args
    between = (
        _without_comments(between) if isinstance(between, cst.ParenthesizedWhitespace) else cst.SimpleWhitespace(" ")
    )
    closing, nothing = _without_comments(_gap(call.args[-1])), cst.SimpleWhitespace("")
    laid_out = []
    for arg in args:
        own, last = _gap(arg), arg is args[-1]
        gap = closing if last else between
        if isinstance(own, cst.ParenthesizedWhitespace) and isinstance(gap, cst.ParenthesizedWhitespace):
            gap = gap.with_changes(first_line=own.first_line, empty_lines=own.empty_lines)
        if last and not isinstance(call.args[-1].comma, cst.Comma):
            laid_out.append(arg.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_arg=gap))
        else:
            laid_out.append(arg.with_changes(comma=cst.Comma(whitespace_after=gap), whitespace_after_arg=nothing))
    return call.with_changes(args=laid_out)


def in_place_of(outer: cst.Call, inner: cst.BaseExpression) -> cst.BaseExpression:
    """An argument, laid out to stand where the call around it stood."""
    opening = outer.whitespace_before_args
    if not isinstance(opening, cst.ParenthesizedWhitespace) or not isinstance(inner, cst.Call):
        return inner
    if "\n" not in code(inner):
        return with_arguments(outer, inner.args, code(inner.func))
    closing = _gap(outer.args[-1])
    margin = closing.last_line.value if isinstance(closing, cst.ParenthesizedWhitespace) else ""
    return expression(outdented(code(inner), opening.last_line.value.removeprefix(margin)))


def outdented(source: str, margin: str) -> str:
    """Source with its later lines moved left, unless one of them may be inside a string."""
    inside = any(mark in source for mark in ('"""', "'''", "\\\n"))
    return source if inside else source.replace(f"\n{margin}", "\n")


def operand(node: cst.BaseExpression) -> str:
    """The source of an expression, in brackets unless an attribute or an operator can follow it as it is."""
    return code(node) if is_atom(node) else f"({code(node)})"


def is_atom(node: cst.BaseExpression) -> bool:
    loose = (cst.IfExp, cst.BooleanOperation, cst.BinaryOperation, cst.Comparison, cst.UnaryOperation, cst.Await)
    return bool(node.lpar) or type(node) not in (*loose, cst.Lambda, cst.NamedExpr, cst.ConcatenatedString)
