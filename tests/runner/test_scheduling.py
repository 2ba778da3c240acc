import threading

from runner.case import Case
from runner.scheduling import Cost, Schedule

GB = 2**30


def schedule(budget, **costs):
    cases = [Case(name, name) for name in costs]
    return Schedule(cases, {name: Cost(*cost) for name, cost in costs.items()}, budget)


def test_the_slowest_start_first():
    plan = schedule(8 * GB, quick=(1, GB), slow=(90, GB), middling=(9, GB))
    assert [plan.take().name for _ in range(3)] == ["slow", "middling", "quick"]
    assert plan.take() is None


def test_two_huge_models_never_run_together_while_small_ones_pass_them():
    plan = schedule(8 * GB, huge=(90, 6 * GB), vast=(80, 20 * GB), small=(1, GB))
    huge, small = plan.take(), plan.take()
    assert (huge.name, small.name) == ("huge", "small")
    taken = []
    waiting = threading.Thread(target=lambda: taken.append(plan.take()))
    waiting.start()
    plan.release(huge)
    waiting.join(0.1)
    assert not taken
    plan.release(small)
    waiting.join()
    assert taken[0].name == "vast"


def test_models_that_turn_out_huge_take_turns():
    plan = Schedule([Case(name, f"https://host/{name}") for name in "ab"], {}, 8 * GB)
    first, second = plan.take(), plan.take()
    plan.resize(first, GB // 2)
    waiting = threading.Thread(target=plan.resize, args=(second, GB // 2))
    waiting.start()
    waiting.join(0.1)
    assert waiting.is_alive()
    plan.release(first)
    waiting.join()
