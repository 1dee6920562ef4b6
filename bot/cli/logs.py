"""One JSON object a line, on standard error."""

import logging

import structlog
from structlog.typing import Processor


def log_as_json() -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,  # as text: the structured form would hold local variables
    ]
    render = structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    structlog.configure(
        [*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(handler.stream),
    )
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(render, foreign_pre_chain=shared))
    # Below this level Slack's libraries log whole payloads, with their response URLs and conf values.
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.captureWarnings(True)
