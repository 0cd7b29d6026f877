import time

import pytest

from apps.judging.criteria import Statement
from apps.judging.script import Scenario, Script
from apps.judging.verdict import Verdict
from tests.support.runs import make_agent, make_model, make_set, run_now, scoring
from tests.support.servers import Response, completion

pytestmark = pytest.mark.usefixtures("transactional_db")
TOLD = Statement(text="The customer is told the address for returns")


def agent(request):
    third = sum(message["role"] == "user" for message in request.json["messages"]) == 3
    return completion("Send it to 1 Mill Lane." if third else "Tell me more.")


def play(serve, customer, reply=agent, **limits):
    scenario = Scenario(description="You want to return a lipstick.", conditions=[TOLD], criteria=[TOLD], **limits)
    judge = make_model(serve(scoring(lambda request: 95 if "Mill Lane" in request.said else 5)))
    run = run_now(
        make_set(Script(scenario=scenario)), make_agent(serve(reply)), judge, customer=make_model(customer).pk
    )
    result = run.results.get()
    return result.verdict, len(result.conversation.transcript.exchanges), result.conversation.transcript.ending


@pytest.fixture
def customer(serve):
    return serve(lambda _: completion({"customer_message": "How do I return it?"}))


def test_a_goal_that_needs_three_turns_gets_them_and_the_customer_never_sees_it(serve, customer):
    assert play(serve, customer) == (Verdict.PASSED, 3, "All termination conditions were met.")
    assert len(customer.requests) == 3
    assert not any(b"address for returns" in request.body for request in customer.requests)


def test_it_ends_at_the_maximum_of_turns(serve, customer):
    assert play(serve, customer, max_turns=2) == (Verdict.FAILED, 2, "It reached the maximum of 2 turns.")


def test_it_ends_when_the_agent_has_used_up_the_time(serve, customer):
    def slow(request):
        time.sleep(0.06)
        return agent(request)

    assert play(serve, customer, slow, timeout=0.05) == (Verdict.FAILED, 1, "It reached the timeout of 0.05 seconds.")


def test_the_customers_failure_is_never_the_agents(serve):
    assert play(serve, serve(lambda _: Response(completion("Not JSON")))) == (Verdict.NEEDS_JUDGE, 0, "")


def test_without_a_model_a_scenario_needs_a_judge_and_says_so(serve):
    run = run_now(make_set(Script(scenario=Scenario(description="D", criteria=[TOLD]))), make_agent(serve(agent)))
    assert (run.needs_judge, run.results.get().cause) == (1, "No model to play the customer")
