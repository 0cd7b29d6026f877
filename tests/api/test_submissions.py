import pytest

from apps.runs.models import Conversation, Judgement, Run
from apps.testsets.models import Question
from tests.api.calls import content, every, ok, refusal
from tests.support.jobs import work_off_queue
from tests.support.runs import make_set, orders

pytestmark = pytest.mark.usefixtures("transactional_db")
CRITERION = "Matches the expected answer"


def submit(api, *conversations, **rest):
    return ok(api.post("/submissions", json={"conversations": conversations, **rest}))["id"]


def results(api, run):
    work_off_queue()
    return every(api, f"/runs/{run}/results/full")


def said(utterance, **reply):
    return {"exchanges": [{"utterance": utterance, "reply": {"text": "Fine."} | reply}]}


def test_two_submissions_keep_their_own_answers_and_leave_the_sets_alone(api):
    test_set = make_set(*orders(1), answers=["The stored answer."])
    question = test_set.questions.get().pk
    right, wrong = (
        submit(api, {"question": question, "answers": [f"Order 1 arrives in {days} days."]}, test_set=test_set.pk)
        for days in (3, 30)
    )
    assert [each["verdict"] for run in (right, wrong) for each in results(api, run)] == ["passed", "failed"]
    assert test_set.memberships.get().answers.replies[0].text == "The stored answer."
    assert ok(api.get(f"/comparisons/{right}/{wrong}"))["regressed"] == 1


def test_repeats_that_are_sent_apart_are_compared_as_one_test(api):
    def sent(*days):
        asked = zip(["A?", "B?", "A?"], days, strict=True)
        return submit(
            api, *({"content": content(q, expected="In 3 days."), "answers": [f"In {n} days."]} for q, n in asked)
        )

    before, after = sent(3, 3, 9), sent(9, 3, 3)
    work_off_queue()
    compared = ok(api.get(f"/comparisons/{before}/{after}"))
    assert [compared[name] for name in ("regressed", "improved", "unchanged")] == [0, 0, 2]


@pytest.mark.parametrize("spec", [{"folder": 0}, {"rubric_version": 0}, {"gate": {"baseline": 0}}])
def test_an_id_of_zero_is_not_taken_for_none(api, spec):
    test_set = make_set(*orders(1), answers=["The stored answer."])
    refusal(api.post("/runs", json={"test_sets": [test_set.pk], **spec}), 422)
    refusal(api.post("/submissions", json={"conversations": [{"transcript": said("Hi")}], **spec}), 422)


def test_conversations_with_their_own_expectations_are_judged_replayed_and_add_no_questions(api):
    own = content("Fee?", checks=[{"operator": "contains", "value": "5 euros"}])
    run = submit(
        api,
        {"content": own, "answers": ["It is 5 euros."]},
        {"content": own, "transcript": said("Fee?", text="It is free.", seconds=1.5)},
        {"content": content("Limit?", expected="500"), "answers": [" "]},
        {"transcript": said("Hello", recording={"file": "exports/private.csv", "seconds": 1})},
    )
    found = results(api, run)
    assert [each["verdict"] for each in found] == ["passed", "failed", "error", "unavailable"]
    assert (found[1]["repeat"], found[1]["flaky"], found[1]["seconds"]) == (2, True, 1.5)
    assert not any(reply.recording for each in Conversation.objects.all() for reply in each.transcript.replies)
    assert not Question.objects.exists()
    replay = ok(api.post("/runs", json={"replay": run}))["id"]
    assert [each["verdict"] for each in results(api, replay)] == [each["verdict"] for each in found]


def test_a_submission_with_one_bad_conversation_stores_nothing(api):
    good = {"content": content("Hi"), "answers": ["Hi."]}
    for bad, words in [
        ({"question": 2**62, "answers": ["a"]}, "Conversation 2: There is no question"),
        ({"content": content("Hi"), "answers": ["a", "b"]}, "one answer for each turn"),
        ({"content": content("Hi"), "transcript": said("Bye")}, "not those of its question"),
        ({"content": {"script": {"scenario": {"description": "Angry"}}}, "answers": ["a"]}, "scenario"),
        ({"transcript": said("Hi", usage={"input_tokens": 2**62})}, "Tokens"),
        ({"transcript": said("")}, "an utterance in each"),
        ({"answers": ["a"]}, "need the question"),
    ]:
        assert words in refusal(api.post("/submissions", json={"conversations": [good, bad]}))
    assert not Run.objects.exists()


def test_an_outside_judges_scores_decide_the_verdict_and_are_named_in_reports(api):
    run = submit(api, {"content": content(expected="Apologises warmly"), "answers": ["So sorry about that."]})
    path = f"/results/{every(api, f'/runs/{run}/results')[0]['id']}/scores"

    def attach(**score):
        return api.post(path, json={"judge": "Acme", "scores": [{"criterion": CRITERION, "value": 5} | score]})

    assert "not been assessed" in refusal(attach())
    assert results(api, run)[0]["verdict"] == "needs_judge"
    assert "outside that" in refusal(attach(value=11))
    assert CRITERION in refusal(attach(criterion="Tone"))
    assert "Part 1" in refusal(attach(part=1))
    assert [ok(attach(value=value))["verdict"] for value in (4.99, 5)] == ["failed", "passed"]

    summary = ok(api.get(f"/runs/{run}/summary"))
    assert summary["passed"] == 1
    assert any("outside judge" in notice and "Acme" in notice for notice in summary["notices"])
    assert [each.judge.settings.outside for each in Judgement.objects.order_by("pk")] == ["", "Acme", "Acme"]
    assert Run.objects.get().judge.kind == "builtin"


def test_outside_scores_cannot_pass_an_error(api):
    [error] = results(api, submit(api, {"content": content(expected="Yes"), "answers": [""]}))
    scores = {"judge": "Acme", "scores": [{"criterion": CRITERION, "value": 10}]}
    assert "no reply" in refusal(api.post(f"/results/{error['id']}/scores", json=scores))
