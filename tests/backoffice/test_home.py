import re

import pytest

from apps.judging import approval
from apps.judging.criteria import MATCHES_EXPECTED, RubricContent
from apps.runs.models import Run
from apps.runs.spec import RunSpec
from apps.runs.starting import start_run
from tests.reports.bots import bot
from tests.support.browser import screenshot
from tests.support.runs import make_agent, make_set, orders, run_now


@pytest.fixture
def history(transactional_db, serve, administrator):
    """Version 1, then version 2 twice, a run that waits for a worker, and a rubric that awaits approval."""
    server = serve(bot())
    test_set, agent = make_set(*orders(12), name="Orders"), make_agent(server, name="Shop")
    for version, wrong in [("1", range(9)), ("2", [1]), ("2", [1])]:
        server.reply = bot(wrong)
        run_now(test_set, agent, agent_version=version)
    start_run(RunSpec(test_sets=[test_set.pk], agent=agent.pk), administrator)
    draft = approval.create(RubricContent(name="Refunds", criteria=[MATCHES_EXPECTED]), administrator)
    approval.submit(draft, administrator)


def test_the_checklist_ticks_itself_off_and_goes_after_the_first_judged_run(
    serve, background_worker, browse, administrator
):
    page = browse(administrator, "/")
    assert page.locator(".home-steps .ui-primary").inner_text() == "Connect an agent"
    screenshot(page, "home-empty")
    make_agent(serve(bot())), make_set(*orders(3))
    page.reload()
    assert (page.locator(".home-steps .ui-badge").count(), page.inner_text(".home-steps .ui-primary")) == (
        2,
        "Start a run",
    )
    page.get_by_role("link", name="Start a run").click()
    page.get_by_role("button", name="Start run").click()
    page.wait_for_url(re.compile(r"/runs/\d+/"))
    page.goto("/")
    page.get_by_text("How did the latest run go?").wait_for()
    assert page.locator(".home-steps").count() == 0


def test_each_role_sees_its_own_job_and_no_link_that_it_may_not_follow(
    history, browse, client, administrator, expert, stakeholder
):
    jobs = {administrator: "No worker is alive", expert: "Refunds v1", stakeholder: ""}
    first, _, last = Run.objects.conclusive().order_by("pk")
    for user in jobs:
        page = browse(user, "/")
        page.get_by_text("Counting…").wait_for(state="detached")
        text = page.inner_text("main")
        assert [who for who, words in jobs.items() if words and words in text] == [user] * bool(jobs[user])
        assert f"Run {last.pk} is better than run {first.pk}" in text
        client.force_login(user)
        links = set(page.locator("main a").evaluate_all("links => links.map(link => link.pathname + link.search)"))
        assert {client.get(link).status_code for link in links} == {200}
        screenshot(page, f"home-{user.username}")
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    assert download.value.suggested_filename.endswith(".zip")
