import json
from collections import defaultdict
from enum import Enum
from typing import get_args

import pytest
from django.db import OperationalError, connection
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from apps.api.routes import ROUTERS
from apps.core.models import Cluster
from apps.testsets.models import Question
from tests.api.calls import content, ok, refusal
from tests.support.runs import make_set


def question(turn="", script=""):
    return '{"content": {"script": {"turns": [{"utterance": "Hi"%s}]%s}}}' % (turn, script)  # noqa: UP031


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("{", 400, "not valid JSON"),
        (b'{"content": "\xff"}', 400, "not valid JSON"),
        ("[" * 5000, 400, "not valid JSON"),
        ("[]", 422, "body: Input should be"),
        ("", 422, "required"),
        (question(r', "expected": "a\u0000"'), 422, "NUL"),
        (question(script=r', "variables": {"\u0000": ""}'), 422, "NUL"),
        (question(r', "expected": "\ud800"'), 400, "not valid JSON"),
        (question(', "checks": [{"operator": "similar", "value": "a", "threshold": NaN}]'), 400, "not valid JSON"),
        (question(', "checks": [{"operator": "similar", "value": "a", "threshold": "nan"}]'), 422, "threshold"),
        (question(script=', "saved_tools": [{"name": "a", "output": 1e999}]'), 422, "too large"),
        (question(script=', "saved_tools": [{"name": "a", "output": 99999999999999999999}]'), 422, "too large"),
        (question(', "checks": [{"operator": "regex", "value": "("}]'), 422, "pattern"),
        (question(', "checks": [{"operator": "python", "value": "1"}]'), 422, "not a kind of check"),
        (question(', "statements": [{"text": " "}]'), 422, "blank"),
        (question(', "expectd": "a"'), 422, "body.content.script.turns.0.expectd"),
        (json.dumps({"content": content(" ")}), 422, "blank"),
        (json.dumps({"content": content() | {"groups": ["g" * 201]}}), 422, "200 characters"),
        (json.dumps({"content": content(), "rubric": 2**62}), 422, "no rubric"),
        (json.dumps({"content": content(), "rubric": True}), 422, "integer"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_bad_question_is_refused_with_its_cause(api, body, status, words):
    assert words in refusal(api.post("/questions", content=body), status)
    assert not Question.objects.exists()


def test_every_other_refusal_has_the_same_shape(api, api_as, settings):
    for path in ("/nothing", "/runs/7", f"/runs/{10**30}", f"/results/{10**30}", "/runs/x", "/runs/"):
        refusal(api.get(path), 404)
    for path in ("/runs", "/docs", "/health"):
        refusal(wrong := api.patch(path), 405)
        assert "GET" in wrong.headers["Allow"]
    for query in ("limit=201", "limit=0", f"after={10**30}", "search=%00", f"test_set={10**30}"):
        refusal(api.get(f"/questions?{query}"))
    refusal(api.get("/runs", headers={"Host": "elsewhere"}), 400)
    refusal(api.post("/uploads", content=b"x", headers={"Content-Type": "multipart/form-data"}), 400)
    refusal(api_as(None).get("/runs"), 401)
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    assert "1,000 bytes" in refusal(api.post("/questions", json={"content": content("a" * 1000)}), 413)


def test_an_unexpected_error_tells_nothing_of_itself(api, monkeypatch):
    monkeypatch.setattr("apps.api.routes.runs.page_of", None)
    assert "NoneType" not in refusal(api.get("/runs"), 500)


def test_any_run_specification_is_started_or_refused_cleanly(api):
    test_set = make_set("Hi?", answers=["Hi."])
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=3)
    names = ["test_sets", "questions", "groups", "replay", "agent", "judge", "folder", "timeout", "gate", "label"]

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.dictionaries(st.sampled_from(names), leaves | st.lists(leaves, max_size=2), max_size=2))
    def check(spec):
        assert api.post("/runs", content=json.dumps({"test_sets": [test_set.pk]} | spec)).status_code in (202, 400, 422)

    check()


def test_no_two_schemas_share_a_name():
    """django-ninja would let one replace the other in the reference."""
    by_name = defaultdict(set)

    def visit(kind):
        if isinstance(kind, type) and issubclass(kind, BaseModel | Enum) and kind not in by_name[kind.__name__]:
            by_name[kind.__name__].add(kind)
            for field in getattr(kind, "model_fields", {}).values():
                visit(field.annotation)
        for part in get_args(kind):
            visit(part)

    for operation in (op for router in ROUTERS for view in router.path_operations.values() for op in view.operations):
        for kind in operation.view_func.__annotations__.values():
            visit(kind)
    assert "Transcript" in by_name
    assert [kinds for kinds in by_name.values() if len(kinds) > 1] == []


def test_health_needs_no_token_and_is_503_without_workers_or_the_database(api_as, db):
    def health():
        response = api_as(None).get("/health")
        return response.status_code, response.json()

    def down(*_):
        raise OperationalError("password=secret")

    assert health() == (503, {"database": True, "workers": False})
    Cluster.objects.create(id="0" * 32, host="private-name", workers=1, seen=timezone.now())
    assert health() == (200, {"database": True, "workers": True})
    with connection.execute_wrapper(down):
        assert health() == (503, {"database": False, "workers": False})
    assert "/api/v1/health" in ok(api_as(None).get("/openapi.json"))["paths"]
