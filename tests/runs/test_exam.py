import csv

import pytest
from django.conf import settings

from apps.runs.control import resume
from apps.runs.engine.local import run_here
from apps.runs.models import Run
from tests.support.runs import make_agent, make_model, make_set, order_reply, orders, run_now, scoring

pytestmark = pytest.mark.usefixtures("transactional_db")


def knows_the_answers(request):
    with (settings.SHIPPED_FILES / "judge_exam.csv").open(encoding="utf-8") as file:
        wrong = [row["actual answer"] for row in csv.DictReader(file) if row["verdict"] == "fail"]
    return 1 if any(answer in request.said for answer in wrong) else 10


def test_a_judge_that_passes_everything_is_turned_away_before_any_agent_call(serve):
    agent = serve(order_reply)
    run = run_now(make_set(*orders(2)), make_agent(agent), make_model(serve(scoring(10)), trusted=False))
    assert (run.status, agent.requests) == (Run.Status.FAILURE, [])
    assert "A changed number: it gave 10 of 10 to “A replacement card costs $50.”" in run.message


def test_a_judge_that_failed_and_is_then_trusted_lets_the_run_resume(serve):
    judge = make_model(serve(scoring(10)), trusted=False)
    run = run_now(make_set(("Q", "E"), answers=["A"]), judge=judge)
    judge.trusted = True
    judge.save()
    run = run_here(resume(run, None, local=True))
    assert (run.passed, run.judge.trusted) == (1, True)


def test_the_exam_is_sat_once_and_again_when_the_settings_change(serve):
    server = serve(scoring(knows_the_answers))
    judge, test_set = make_model(server, trusted=False), make_set(("Q", "E"), answers=["A"])
    calls = []
    for model in ("first", "first", "second"):
        judge.model = model
        judge.save()
        assert run_now(test_set, judge=judge, fresh=True).passed == 1
        calls.append(len(server.requests))
    assert calls == [12, 13, 25]


def test_trusting_a_judge_skips_the_exam_and_is_recorded(serve):
    server = serve(scoring(10))
    run = run_now(make_set(("Q", "E"), answers=["A"]), judge=make_model(server, trusted=False), trust_judge=True)
    assert (run.passed, run.judge.trusted, len(server.requests)) == (1, True, 1)
