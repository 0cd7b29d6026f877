from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.actions import action
from apps.backoffice.base import ModelAdmin
from apps.backoffice.pages import Button, go_back, operation
from apps.backoffice.paging import page_of
from apps.backoffice.parts import FormOfParts, Part, VariablePart, as_variables, blank_rows
from apps.backoffice.screens.questions.admin import expectation, set_page
from apps.backoffice.screens.questions.running import dialog_for
from apps.backoffice.site import Menu, Request, site
from apps.core.errors import InputError
from apps.testsets.models import Membership, Question, TestSet
from apps.testsets.sets import move_in_set, remove_from_set

PAGE_SIZE = 50


class VariablesPart(Part):
    lists = {"variables": VariablePart}

    def show(self, original: dict[str, str]) -> dict[str, Any]:
        return {"variables": list(original.items())}

    def build(self, **given: Any) -> Any:
        return as_variables(given["variables"])


class SetForm(FormOfParts):
    class Meta:
        help_texts = {
            "use_case": "What the agent is being tested for, such as card support.",
            "rubric": "How its answers are judged, unless a question has a rubric of its own.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        data: Any = self.data if self.is_bound else None
        self.variables = VariablesPart(data, "set", self.instance.variables)
        self.parts, self.blanks = [self.variables], blank_rows(VariablePart)
        if rubric := self.fields.get("rubric"):
            rubric.empty_label = "The default"  # type: ignore[attr-defined]


@admin.register(TestSet, site=site)
class SetAdmin(ModelAdmin):
    view_ability = Ability.SEE_TESTS
    add_ability = change_ability = delete_ability = Ability.EDIT_TESTS
    menu = Menu("Test sets", "folder_open", 20)
    empty_text = "An administrator can upload a spreadsheet as a test set, or select questions and create one of them."
    delete_note = "Its questions and its past runs are kept."

    list_display = ["name", "use_case", "question_count", "judged_by", "created"]
    list_filter = ["use_case", "rubric"]
    list_select_related = ["rubric"]
    search_fields = ["name", "use_case"]
    search_help_text = "Search names and use cases"
    actions = ["run", "delete_selected"]

    form = SetForm
    fields = ["name", "use_case", "rubric"]
    change_form_template = "backoffice/test_set.html"

    def buttons(self, request: Request, obj: Any = None) -> list[Button]:
        upload, common = reverse("admin:upload"), super().buttons(request, obj)
        if not obj:
            run_all = Button("Run all", dialog_for("all", 1), "play_arrow", Ability.RUN)
            return [
                *([run_all] if TestSet.objects.exists() else []),
                Button("Upload", f"{upload}?as=set", "upload", Ability.EDIT_TESTS),
                *common,
            ]
        return [
            *common,
            Button("Export", f"{reverse('admin:export')}?set={obj.pk}", "download"),
            Button("Upload", f"{upload}?set={obj.pk}", "upload", Ability.EDIT_TESTS),
            Button("Add question", f"{reverse('admin:testsets_question_add')}?set={obj.pk}", "add", Ability.EDIT_TESTS),
            Button("Run", dialog_for("set", obj.pk), "play_arrow", Ability.RUN, primary=True),
        ]

    @action("Run", Ability.RUN, "play_arrow")
    def run(self, request: Request, sets: QuerySet[TestSet]) -> HttpResponse:
        return redirect(dialog_for("set", *sets.values_list("pk", flat=True)))

    def get_queryset(self, request: Request) -> QuerySet[TestSet]:
        size = Membership.objects.filter(test_set=OuterRef("pk")).values("test_set").annotate(size=Count("*"))
        return super().get_queryset(request).annotate(size=Coalesce(Subquery(size.values("size")), 0))

    @admin.display(description="Questions", ordering="size")
    def question_count(self, test_set: Any) -> str:
        return f"{test_set.size:,}"

    @admin.display(description="Rubric")
    def judged_by(self, test_set: TestSet) -> str:
        return str(test_set.rubric or "Default")

    def describe(self, obj: TestSet) -> dict[str, object]:
        return super().describe(obj) | {f"variable {name}": value or "(empty)" for name, value in obj.variables.items()}

    def save_model(self, request: Request, obj: Any, form: Any, change: Any) -> None:
        obj.variables = form.variables.value
        obj.save()

    def response_post_save_add(self, request: Request, obj: TestSet) -> Any:
        return redirect(set_page(obj))

    response_post_save_change = response_post_save_add

    def render_change_form(self, request: Request, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if test_set := context["original"]:
            context |= members(request, test_set)
        return super().render_change_form(request, context, *args, **kwargs)


def members(request: Request, test_set: TestSet) -> dict[str, Any]:
    page = page_of(request, test_set.memberships.order_by("position").values_list("question", flat=True), PAGE_SIZE)
    questions = Question.objects.select_related("version").defer("search").in_bulk(list(page))
    listed = [questions[pk] for pk in page if pk in questions]
    return {
        "page": page,
        "disabled": test_set.memberships.filter(question__in=Question.objects.filter(enabled=False)).count(),
        "members": [
            (place, question, expectation(question.version.content.script))
            for place, question in enumerate(listed, page.start_index())
        ],
    }


@operation("test-sets/<int:pk>/move/<int:question>/", "test_set_move", Ability.EDIT_TESTS)
def move(request: Request, pk: int, question: int) -> HttpResponse:
    test_set = get_object_or_404(TestSet, pk=pk)
    try:
        # An arrow's value comes after the number that is typed beside it, and so wins.
        wanted = forms.IntegerField().clean(request.POST.get("place"))
    except forms.ValidationError as error:
        raise InputError("Type the question's new place as a whole number.") from error
    place = move_in_set(test_set, question, wanted, request.user)
    return redirect(f"{set_page(test_set)}?page={(place - 1) // PAGE_SIZE + 1}#question-{question}")


@operation("test-sets/<int:pk>/remove/<int:question>/", "test_set_remove", Ability.EDIT_TESTS)
def remove(request: Request, pk: int, question: int) -> HttpResponse:
    remove_from_set(get_object_or_404(TestSet, pk=pk), [question], request.user)
    messages.success(request, "The question was removed from this test set. It is still under Questions.")
    return go_back(request)
