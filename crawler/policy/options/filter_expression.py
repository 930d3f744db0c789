"""The `-filter` language: regular expressions joined by `&&`, `||`, `!` and parentheses.

A term is `/re/` or `/re/i` when nothing but an operator, a `)`, a space or the end follows it.
Anything else is a bare regular expression whose slashes are its own, so `/docs` and
`/docs/.*\\.pdf` mean what they seem to. A bare one ends at a space, which no web URL holds.
"""

import re
import warnings
from collections.abc import Callable
from functools import partial

import regex

from webbase.errors import WebbaseError

MAX_NESTING = 50
MAX_SECONDS = 1
"""For one regular expression on one URL. A sound one takes microseconds."""

_ESCAPE_OR_SET = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]"
_ATOM = re.compile(rf"{_ESCAPE_OR_SET}|.", re.DOTALL)
_TERM_END = re.compile(r"\s|&&|\|\||\)|\Z")
_DELIMITED = re.compile(
    rf"/((?:{_ESCAPE_OR_SET}|(?!\s(?:&&|\|\|))[^/\\])++)/(i?)(?={_TERM_END.pattern})", re.DOTALL
)


_Check = Callable[[str], str | None]
"""Gives None for a URL that matches, and else the part of the expression that refuses it."""


def _check_term(text: str, pattern: "regex.Pattern[str]", url: str) -> str | None:
    return None if pattern.search(url, timeout=MAX_SECONDS) else text


def _check_not(text: str, operand: _Check, url: str) -> str | None:
    return None if operand(url) else text


def _check_all(operands: list[_Check], url: str) -> str | None:
    return next(filter(None, (operand(url) for operand in operands)), None)


def _check_any(text: str, operands: list[_Check], url: str) -> str | None:
    return text if all(operand(url) for operand in operands) else None


class Filter:
    """A parsed expression. A bad one is a ValueError that names the place."""

    def __init__(self, expression: str, option: str = "filter") -> None:
        self.expression, self._option = expression, option
        self._check = _Parser(expression).parse()

    def refusal(self, url: str) -> str | None:
        """None if the URL matches, else the part of the expression that refuses it, as written."""
        try:
            return self._check(url)
        except TimeoutError:
            raise WebbaseError(
                f"-{self._option} {self.expression} took over {MAX_SECONDS} s on {url};"
                " a repeat within a repeat, as in (a+)+, does that: -set a simpler one"
            ) from None

    def matches(self, url: str) -> bool:
        return self.refusal(url) is None


def all_of(expressions: list[str]) -> str:
    """The expression that matches where each of these does."""
    if len(expressions) == 1:
        return expressions[0]
    return " && ".join(f"( {each} )" if "||" in each else each for each in expressions)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def parse(self) -> _Check:
        node = self._any(0)
        if self.text.startswith(")", self.at):
            raise self._error("this ) closes nothing")
        if self.at < len(self.text):
            raise self._error("expected && or ||")
        return node

    def _any(self, depth: int) -> _Check:
        start = self.at
        operands = [self._all(depth)]
        while self._take("||"):
            operands.append(self._all(depth))
        text = self._since(start)
        return partial(_check_any, text, operands) if len(operands) > 1 else operands[0]

    def _all(self, depth: int) -> _Check:
        operands = [self._operand(depth)]
        while self._take("&&"):
            operands.append(self._operand(depth))
        return partial(_check_all, operands) if len(operands) > 1 else operands[0]

    def _operand(self, depth: int) -> _Check:
        self._skip_space()
        start = self.at
        if depth > MAX_NESTING:
            raise self._error(f"nested more than {MAX_NESTING} deep")
        if self._take("!"):
            operand = self._operand(depth + 1)
            return partial(_check_not, self._since(start), operand)
        if not self._opens_group():
            return self._term()
        self._take("(")
        node = self._any(depth + 1)
        if not self._take(")"):
            raise self._error("expected &&, || or )")
        return node

    def _opens_group(self) -> bool:
        """Whether a `(` here is ours, and not the start of `(?i)a` or `(a|b)c`."""
        if not self.text.startswith("(", self.at) or self.text.startswith("(?", self.at):
            return False
        unclosed = 0
        for atom in _ATOM.finditer(self.text, self.at):
            if atom[0] != ")" and _TERM_END.match(self.text, atom.start()):
                break
            if atom[0] == "(":
                unclosed += 1
            elif atom[0] == ")":
                unclosed -= 1
            if not unclosed:
                return _TERM_END.match(self.text, atom.end()) is not None
        return True

    def _term(self) -> _Check:
        start = self.at
        if delimited := _DELIMITED.match(self.text, start):
            flags = re.IGNORECASE if delimited[2] else re.NOFLAG
            pattern = self._compile(delimited[1], flags, start + 1)
            self.at = delimited.end()
        else:
            end = self._bare_end()
            if end == start:
                raise self._error("expected a regular expression, such as /docs/,")
            pattern = self._compile(self.text[start:end], re.NOFLAG, start)
            self.at = end
        return partial(_check_term, self.text[start : self.at], pattern)

    def _bare_end(self) -> int:
        unclosed = 0
        for atom in _ATOM.finditer(self.text, self.at):
            if atom[0] == "(":
                unclosed += 1
            elif atom[0] == ")" and unclosed:
                unclosed -= 1
            elif _TERM_END.match(self.text, atom.start()):
                return atom.start()
        return len(self.text)

    def _compile(self, source: str, flags: re.RegexFlag, start: int) -> "regex.Pattern[str]":
        try:
            with warnings.catch_warnings(action="ignore"):
                # The syntax is Python's own, which has no way to bound a match.
                re.compile(source, flags)
                return regex.compile(source, flags)
        except re.error as error:
            self.at = start + (error.pos or 0)
            problem = " ".join(error.msg.split())
        except RecursionError:
            problem = "nested too deep"
        except (OverflowError, ValueError, regex.error) as error:
            problem = str(error)
        raise self._error(f"bad regular expression ({problem})")

    def _skip_space(self) -> None:
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1

    def _take(self, token: str) -> bool:
        self._skip_space()
        found = self.text.startswith(token, self.at)
        if found:
            self.at += len(token)
        return found

    def _since(self, start: int) -> str:
        return self.text[start : self.at].strip()

    def _error(self, problem: str) -> ValueError:
        rest = " ".join(self.text[self.at : self.at + 30].split())
        place = f"character {self.at + 1}: {rest}" if self.at < len(self.text) else "the end"
        return ValueError(f"{problem} at {place}")
