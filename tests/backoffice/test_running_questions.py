import threading
from itertools import cycle

import pytest
from playwright.sync_api import expect

from apps.runs.deleting import mark_deleted
from apps.runs.history import last_showings
from apps.testsets.models import TestSet
from tests.support.browser import screenshot
from tests.support.runs import make_agent, make_set, order_reply, orders, run_now
from tests.support.servers import completion

pytestmark = pytest.mark.usefixtures("as_administrator")


def run_selected(client, path, ids, **data):
    return client.post(path, {"action": "run", "index": 0, "_selected_action": ids, **data}).url


def test_running_several_questions_creates_a_set_and_running_one_does_not(client):
    ids = list(make_set(*orders(12)).questions.values_list("pk", flat=True))

    assert run_selected(client, "/questions/", ids[:1]) == f"/runs/new/?question={ids[0]}"
    urls = [run_selected(client, "/questions/", ids[:2]), run_selected(client, "/questions/?q=1", ids, select_across=1)]

    made = list(TestSet.objects.order_by("pk"))[1:]
    assert urls == [f"/runs/new/?set={each.pk}" for each in made]
    assert [each.questions.count() for each in made] == [2, 4]


def test_selected_sets_are_run_together(client):
    ids = [make_set("Hello?", name=name).pk for name in "AB"]

    assert run_selected(client, "/test-sets/", ids) == f"/runs/new/?set={ids[0]}&set={ids[1]}"


def test_six_repeats_that_alternate_are_flaky_in_the_list_and_the_history(transactional_db, client, serve):
    days, server, test_set = cycle([3, 9]), serve(order_reply), make_set(*orders(1))
    question, agent = test_set.questions.get(), make_agent(server)
    steady = run_now(test_set, agent)
    server.reply, server.requests = lambda request: completion(f"Order 1 arrives in {next(days)} days."), []

    flaky = run_now(test_set, agent, repeats=6)

    assert len(server.requests) == 6
    assert "Flaky" in client.get("/questions/").text
    history = client.get(f"/questions/{question.pk}/").text
    assert history.index("Flaky") < history.index("3 of 6 passed") < history.index("Success")
    mark_deleted([flaky], None)
    assert last_showings([question.pk])[question.pk].run == steady


def test_one_question_is_watched_from_loading_to_its_verdict(browse, background_worker, administrator, serve):
    seen = threading.Event()
    make_agent(serve(lambda request: seen.wait(20) and order_reply(request)))
    make_set(*orders(3))
    page = browse(administrator, "/questions/")

    page.get_by_role("link", name="Where is order 2?").click()
    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_role("button", name="Start run").click()
    expect(page.locator("[aria-current=step]")).to_contain_text("Answering", timeout=20_000)
    screenshot(page, "watch")
    seen.set()

    page.get_by_role("button", name="Download artifacts").wait_for()
    expect(page.locator("main")).to_contain_text("Order 2 arrives in 3 days.")
    page.goto("/questions/")
    expect(page.get_by_role("row", name="Where is order 2?")).to_contain_text("Success")
    screenshot(page, "questions")
    page.get_by_role("link", name="Where is order 2?").click()
    page.get_by_text("1 of 1 passed").wait_for()
    screenshot(page, "question")
