"""Conditions and formulas in a config, such as `p_value < 0.05 and n > 10`."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from simstudy.errors import describe
from simstudy.settings import Setting

_FUNCTIONS: dict[str, Any] = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_STRUCTURE = (ast.Name, ast.Load, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare)


class Expression:
    """Arithmetic, comparisons, and/or/not and a few functions, on named columns or values."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.text = setting, setting.text()
        try:
            self._tree = ast.parse(self.text.strip(), mode="eval").body
        except SyntaxError:
            setting.refuse(f"cannot read the expression {self.text!r}. An example: p_value < 0.05.")
        nodes = list(ast.walk(self._tree))
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        known_calls = all(getattr(c.func, "id", "") in _FUNCTIONS and len(c.args) == 1 for c in calls)
        if not known_calls or not all(isinstance(n, (*_STRUCTURE, *_OPERATORS, ast.Call)) for n in nodes):
            setting.refuse(
                f"{self.text!r} may use only + - * / **, comparisons, and, or, not, {', '.join(_FUNCTIONS)}."
            )
        called = [call.func for call in calls]
        self.names = tuple(dict.fromkeys(n.id for n in nodes if isinstance(n, ast.Name) and n not in called))

    def __call__(self, values: Any) -> Any:
        try:
            with np.errstate(all="ignore"):
                return _evaluate(self._tree, values)
        except (TypeError, ValueError) as error:
            self.setting.refuse(f"cannot work out {self.text!r} ({describe(error)}).")


def _evaluate(node: Any, values: Any) -> Any:
    match node:
        case ast.Name():
            return values[node.id]
        case ast.Constant():
            return node.value
        case ast.Call():
            return _FUNCTIONS[ast.unparse(node.func)](_evaluate(node.args[0], values))
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](_evaluate(node.operand, values))
        case ast.BinOp():
            sides = [_evaluate(side, values) for side in (node.left, node.right)]
            # NumPy would add two conditions as "or".
            return _OPERATORS[type(node.op)](*(np.asarray(side, float) for side in sides))
        case ast.BoolOp():
            return reduce(_OPERATORS[type(node.op)], [_evaluate(part, values) for part in node.values])
    sides = [_evaluate(side, values) for side in (node.left, *node.comparators)]
    links = [_OPERATORS[type(op)](*pair) for op, pair in zip(node.ops, pairwise(sides))]
    return reduce(np.logical_and, links)
