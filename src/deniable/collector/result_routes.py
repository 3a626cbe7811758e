"""The curator's routes that estimate. Their docstrings are the OpenAPI descriptions."""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from deniable.collector import gauges, metrics, results, totals
from deniable.collector.comparison import comparison
from deniable.collector.engines import Database
from deniable.collector.errors import Refusal
from deniable.collector.routes import JSON, stored_survey
from deniable.collector.series import BriefEstimator, series
from deniable.collector.service import Service
from deniable.collector.sharing import Kept, Shared, while_connected
from deniable.device.errors import InvalidValueError
from deniable.reports.header import ROUND
from deniable.results.estimator import Estimator


def result_routes(service: Service, database: Database, shared: Shared) -> APIRouter:
    routes, kept = APIRouter(), Kept()

    async def estimating(
        survey_id: str,
        confidence: float = 0.95,
        interval: str = "exact",
        consistent: bool = False,
        edition: int | None = None,
    ) -> results.Query:
        stored = stored_survey(service, survey_id)
        if edition is not None:
            stored.at(edition)
        try:
            return results.Query(Estimator(confidence, interval, consistent), edition)
        except InvalidValueError as error:
            raise Refusal("invalid_request", str(error)[:200]) from None

    async def showing(
        survey_id: str,
        query: Annotated[results.Query, Depends(estimating)],
        limit: Annotated[int | None, Query(ge=1)] = None,
        by: str | None = None,
        lang: Annotated[str | None, Query(pattern="^[A-Za-z0-9-]{0,35}$")] = None,
    ) -> results.Query:
        if by:
            totals.check_grouping(stored_survey(service, survey_id), by)
        return replace(query, by=by or None, limit=limit, language=lang or None)

    @routes.get("/results")
    async def get_results(
        request: Request,
        survey_id: str,
        query: Annotated[results.Query, Depends(showing)],
        round: str | None = None,
        format: results.Format = "json",
    ) -> Response:
        """Estimates for one round, by default the current one; at most `limit` rows a question.

        A question with fewer than `min_respondents` reports is left out. `by` is one of the
        JSON's `groupings`, and smaller groups are merged. `lang` is a language tag. Editions are
        pooled, unless `edition` picks one.
        """
        stored = stored_survey(service, survey_id)
        asked = round or None, replace(query, format=format)
        compute = partial(results.results, database, stored, *asked, kept)
        answer = await while_connected(request, shared.answer((survey_id, *asked), compute))
        return Response(answer, headers=answer.headers)

    @routes.get("/series")
    async def get_series(
        request: Request,
        survey_id: str,
        query: Annotated[results.Query, Depends(showing)],
        first: Annotated[str | None, Query(alias="from")] = None,
        last: Annotated[str | None, Query(alias="to")] = None,
    ) -> Response:
        """The results of each round that has respondents, oldest first, under `rounds`.

        `from` and `to` name the first and last round. The other options are those of the results.
        """
        stored, asked = stored_survey(service, survey_id), (_brief(query), (first, last))
        compute = partial(series, database, stored, *asked, kept)
        answer = shared.answer(("series", survey_id, *asked), compute)
        return Response(await while_connected(request, answer), media_type=JSON)

    @routes.get("/compare")
    async def get_comparison(
        request: Request,
        survey_id: str,
        query: Annotated[results.Query, Depends(estimating)],
        first: str,
        second: str,
        by: str = ROUND,
        round: str | None = None,
    ) -> Response:
        """The second less the first, with intervals: two rounds, or two groups of one `round`."""
        stored = stored_survey(service, survey_id)
        totals.check_grouping(stored, by)
        asked = round or None, replace(_brief(query), by=by), (first, second)
        compute = partial(comparison, database, stored, *asked)
        answer = shared.answer(("compare", survey_id, *asked), compute)
        return Response(await while_connected(request, answer), media_type=JSON)

    @routes.get("/metrics", response_class=Response)
    async def get_gauges(
        request: Request,
        survey_id: str,
        query: Annotated[results.Query, Depends(estimating)],
        final: bool = False,
    ) -> Response:
        """The last finished round's estimates, bounds and respondents, as Prometheus gauges.

        It may still take late reports. With `final`, it is the last round that takes none.
        """
        stored = stored_survey(service, survey_id)
        asked = replace(_brief(query), limit=gauges.MOST_CATEGORIES), final
        compute = partial(gauges.gauges, database, stored, *asked, kept)
        answer = shared.answer(("gauges", survey_id, *asked), compute)
        return Response(await while_connected(request, answer), media_type=metrics.CONTENT_TYPE)

    return routes


def _brief(query: results.Query) -> results.Query:
    return replace(query, estimator=BriefEstimator(**asdict(query.estimator)))
