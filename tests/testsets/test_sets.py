import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.accounts import audit
from apps.core.errors import InputError
from apps.testsets.models import TestSet
from apps.testsets.sets import add_to_set, move_in_set, remove_from_set
from tests.testsets import made


@pytest.fixture
def questions(db):
    return made.questions(*"abcde")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 4), st.none() | st.integers(-1, 7)), max_size=8))
def test_a_set_keeps_the_order_that_a_list_would(questions, steps):
    TestSet.objects.all().delete()
    test_set, order = made.set_of("Letters", questions), list(questions)
    for index, place in steps:
        question = questions[index]
        if question not in order:
            add_to_set(test_set, [question.pk])
            order.append(question)
            continue
        order.remove(question)
        if place is None:
            remove_from_set(test_set, [question.pk], None)
        else:
            move_in_set(test_set, question.pk, place, None)
            order.insert(max(place - 1, 0), question)

    assert made.titles(test_set) == list(map(str, order))


def test_adding_skips_members_repeats_and_deleted_questions(questions):
    test_set = made.set_of("Letters", questions[:1])

    assert add_to_set(test_set, [questions[2].pk, questions[0].pk, questions[2].pk, 10**9]) == 1
    assert made.titles(test_set) == ["a", "c"]


def test_moving_a_question_that_has_left_says_so(questions):
    with pytest.raises(InputError, match="no longer in this test set"):
        move_in_set(made.set_of("Letters", questions[:1]), questions[1].pk, 1, None)


def test_a_move_is_on_the_record(questions):
    test_set = made.set_of("Letters", questions)
    move_in_set(test_set, questions[3].pk, 1, None)

    assert audit.history(test_set)[0].changes == {"place": ("4", "1"), "question": ("", "d")}
