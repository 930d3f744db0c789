"""An inventory of one web host, made once and with no set-up."""

from crawler.survey.results import Request, Response
from crawler.survey.survey import Survey

__all__ = ["Request", "Response", "Survey"]
