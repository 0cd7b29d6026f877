"""Uploading spreadsheets: choose the files, check the preview, import."""

import io
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from apps.accounts.roles import Ability
from apps.backoffice.pages import Button, operation, page, refusals_on, render
from apps.backoffice.screens.export import chosen_sets, list_crumb
from apps.backoffice.screens.upload_forms import ChoicesForm, UploadForm
from apps.backoffice.site import Request
from apps.core import jobs
from apps.core.errors import InputError
from apps.core.jobs import Finished
from apps.core.progress import Progress
from apps.core.text import clip
from apps.transfer import uploads
from apps.transfer.exporting import write_template
from apps.transfer.models import Upload


@page("upload/", "upload", Ability.EDIT_TESTS)
def upload_page(request: Request) -> HttpResponse:
    test_set = next(iter(chosen_sets(request)), None)
    as_set = bool(test_set) or request.GET.get("as") == "set"
    initial = {"kind": "set" if as_set else "loose"}
    if test_set:
        initial |= {"set_name": test_set.name, "use_case": test_set.use_case}
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm(initial=initial)
    if form.is_valid():
        with refusals_on(form):
            upload = uploads.receive(form.cleaned_data["chosen"], form.destination(), request.user)
            return _start(upload, preview_job, "Reading")
    buttons = [Button("Download a template", reverse("admin:upload_template"), "download")]
    return render(request, "backoffice/upload.html", "Upload", form=form, buttons=buttons, crumbs=[list_crumb(as_set)])


@page("upload/template/", "upload_template", Ability.EDIT_TESTS)
def template(request: Request) -> FileResponse:
    write_template(file := io.BytesIO())
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="questions-template.xlsx")


@page("upload/<int:pk>/", "upload_preview", Ability.EDIT_TESTS)
def preview_page(request: Request, pk: int) -> HttpResponse:
    upload = _own(request, pk)
    if upload.job and not (upload.job.is_over and upload.preview):
        return redirect("admin:job", upload.job.pk)
    if not upload.preview:
        raise InputError(uploads.GONE)
    form = ChoicesForm(upload, upload.preview, request.POST if request.method == "POST" else None)
    if form.is_valid():
        wanted = request.POST.get("import")
        if wanted and not form.has_changed():
            return _start(upload, import_job, "Importing", skip_bad_rows=wanted == "good")
        if wanted:
            messages.info(request, "Nothing was imported yet, because you changed a choice. Check the new preview.")
        uploads.choose(upload, form.choices(), form.destination())
        return _start(upload, preview_job, "Reading")
    crumbs = [list_crumb(not upload.destination.loose), ("Upload", reverse("admin:upload"))]
    context: dict[str, Any] = {"form": form, "upload": upload, "preview": upload.preview}
    return render(request, "backoffice/upload_preview.html", "Preview", crumbs=crumbs, **context)


@page("upload/<int:pk>/rows/", "upload_rejects", Ability.EDIT_TESTS)
def rejects(request: Request, pk: int) -> FileResponse:
    if not (file := _own(request, pk).rejects):
        raise Http404
    return FileResponse(file.open("rb"), as_attachment=True, filename="rows-to-correct.xlsx")


@operation("upload/<int:pk>/discard/", "upload_discard", Ability.EDIT_TESTS)
def discard(request: Request, pk: int) -> HttpResponse:
    upload = _own(request, pk)
    uploads.discard(upload)
    return redirect(list_crumb(not upload.destination.loose)[1])


def preview_job(progress: Progress, pk: int) -> Finished:
    uploads.make_preview(uploads.find(pk), progress)
    return Finished(link=reverse("admin:upload_preview", args=[pk]))


def import_job(progress: Progress, pk: int, skip_bad_rows: bool) -> Finished:
    plan, rejects = uploads.import_upload(uploads.find(pk), skip_bad_rows, progress)
    sets = plan.test_sets
    link = reverse("admin:testsets_testset_change", args=[sets[0].pk]) if len(sets) == 1 else list_crumb(bool(sets))[1]
    advice = ["Download the rejected rows, correct them and upload them."] if rejects else []
    return Finished(" ".join([f"Imported {plan.summary}", *plan.notes, *advice]), link, rejects)


def _own(request: Request, pk: int) -> Upload:
    upload = uploads.find(pk)
    if upload.owner_id != request.user.pk:
        raise PermissionDenied
    return upload


def _start(upload: Upload, task: Callable[..., Finished], doing: str, **arguments: Any) -> HttpResponse:
    title = f"{doing} {clip(', '.join(file.name for file in upload.files), 100)}"
    upload.job = jobs.start(task, title, upload.owner, pk=upload.pk, **arguments)
    Upload.objects.filter(pk=upload.pk).update(job=upload.job)
    if upload.is_small:
        jobs.do_job(upload.job.pk)
    return redirect("admin:job", upload.job.pk)
