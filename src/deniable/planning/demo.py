"""The census example, told in one screen."""

from collections import Counter

from deniable.mechanisms.randomized_response import RandomizedResponse
from deniable.mechanisms.unary import UnaryEncoding
from deniable.planning.simulation import Simulation
from deniable.planning.survey_simulation import simulate
from deniable.render import display
from deniable.render.catalogue import look_up, say
from deniable.render.epsilon import rounded_up
from deniable.render.tables import Printout, Table
from deniable.results.groups import Finding
from deniable.results.model import Results

# The occupation column of the UCI Adult data (Becker and Kohavi, CC BY 4.0), drawn from the 1994
# US census.
OCCUPATIONS = {
    "Adm-clerical": 3770,
    "Exec-managerial": 4066,
    "Handlers-cleaners": 1370,
    "Prof-specialty": 4140,
    "Other-service": 3295,
    "Sales": 3650,
    "Craft-repair": 4099,
    "Transport-moving": 1597,
    "Farming-fishing": 994,
    "Machine-op-inspct": 2002,
    "Tech-support": 928,
    "Protective-serv": 649,
    "Armed-Forces": 9,
    "Priv-house-serv": 149,
}
NOT_GIVEN = 1843


def demo() -> Printout:
    """Both mechanisms on the census population, with fresh noise."""
    answers = [*Counter(OCCUPATIONS).elements(), *[None] * NOT_GIVEN]
    unary = UnaryEncoding(list(OCCUPATIONS), p=0.75, q=0.25, missing="No answer")
    sales = simulate(RandomizedResponse(), [answer == "Sales" for answer in answers])
    jobs = simulate(unary, answers)
    results = Results({"sales": Finding(sales.estimate), "occupation": Finding(jobs.estimate)})
    stories = (story.splitlines() for story in (_yes_no_story(sales), _encoding_story(unary)))
    tables = [Table(title, notes=lines) for title, *lines in stories]
    return Printout(results.to_dict(), results.as_rows(), [*tables, _histogram(jobs)])


def _yes_no_story(sales: Simulation) -> str:
    row, truth = sales.estimate[True], OCCUPATIONS["Sales"]
    return say(
        "demo.coins",
        epsilon=f"{rounded_up(sales.mechanism.epsilon, 3):.2f}",
        yes_of_200=int(sales.mechanism.randomize([True] * 200).decode().sum()),
        n=sales.n,
        yes=int(sales._tallies[0].counts[1]),
        estimate=f"{row.count:,.1f}",
        low=round(row.count_low),
        high=round(row.count_high),
        truth=truth,
        error=f"{abs(row.count - truth) / truth:.1%}",
    )


def _encoding_story(unary: UnaryEncoding) -> str:
    encoded = unary.encode("Sales")
    return say(
        "demo.encoding",
        epsilon=f"{rounded_up(unary.epsilon, 3):.2f}",
        encoded=" ".join(map(str, encoded)),
        perturbed=" ".join(map(str, unary.perturb(encoded).decode()[0])),
    )


def _histogram(jobs: Simulation) -> Table:
    entry = jobs.estimate.to_dict()
    rows = entry["estimates"]
    largest = max(row["count"] for row in rows)
    cells = [
        [
            row["category"],
            f"{row['true_count']:,}",
            f"{noisy:,}",
            f"{row['count']:,.1f}",
            f"{row['low'] * jobs.n:,.0f} to {row['high'] * jobs.n:>5,.0f}",
            display.NEAR_ZERO
            if display.near_zero(row, entry)
            else display.bar(row["count"], largest),
        ]
        for row, noisy in zip(rows, jobs._tallies[0].counts.tolist(), strict=True)
    ]
    return Table("", look_up("demo.header"), cells, [say("demo.closing")], left=(0, 5))
