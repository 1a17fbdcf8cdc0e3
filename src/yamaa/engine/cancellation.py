"""Lets one thread stop the run of another, since an interrupt reaches only the main thread."""

from threading import Event

from yamaa.compiler.syntax.node import Expr
from yamaa.engine.context import EvaluationContext, ExecutionListener
from yamaa.engine.vectors.vector import Vector


class ExecutionCancelled(BaseException):
    """Like `KeyboardInterrupt`, it passes the handlers of errors."""


class CancellationListener(ExecutionListener):
    def __init__(self, cancellation: Event) -> None:
        self.cancellation = cancellation

    def on_value(self, node: Expr, context: EvaluationContext, values: Vector) -> None:
        if self.cancellation.is_set():
            raise ExecutionCancelled
