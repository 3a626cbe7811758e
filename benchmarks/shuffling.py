"""The time to resolve thirty questions with a shuffler, beside the same survey without one."""

import time

import deniable as dn
from deniable.device.accountant import losses
from deniable.survey.source import parse_survey

TYPES = [
    'type = "yes-no"',
    "categories = 5",
    "categories = 40",
    'type = "multi"\ncategories = 6',
    'type = "number"\nlow = 0\nhigh = 100',
    'type = "text"\nmax_length = 8',
]
SURVEYS = {
    "alike": TYPES[:1] * 30,
    "mixed types": TYPES * 5,
    "2 to 31 categories": [f"categories = {k}" for k in range(2, 32)],
    "100 to 3,000 categories": [f"categories = {100 * k}" for k in range(1, 31)],
}
CROWDS = [2, 20, 500, 10**4, 10**5, 10**6, 10**7]


def cpu_seconds(budget, questions):
    """With nothing accounted yet. It includes the check that a device makes."""
    listed = "".join(f"\n[questions.q{i}]\n{keys}" for i, keys in enumerate(questions))
    losses.cache_clear()
    start = time.process_time()
    parse_survey(f'id = "thirty"\n{budget}{listed}', dn.Survey)
    return time.process_time() - start


if __name__ == "__main__":
    for name, questions in SURVEYS.items():
        local = min(cpu_seconds(f"epsilon = {epsilon}", questions) for epsilon in (1, 2, 3))
        print(f"{name}: {local:.3f} s without a shuffler")
        for crowd in CROWDS:
            seconds = cpu_seconds(f"[shuffler]\nepsilon = 1\ncrowd = {crowd}", questions)
            print(f"  crowd {crowd:>10,}: {seconds:5.2f} s, {seconds / local:.1f} times as long")
