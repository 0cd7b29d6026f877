"""The words in which tests/backoffice/access/ says who may reach what. A superuser may do whatever anyone may."""

from dataclasses import dataclass, field

SUPERUSER = frozenset({"superuser"})
ADMINISTRATOR = SUPERUSER | {"administrator"}
EXPERT = SUPERUSER | {"expert"}
STAFF = ADMINISTRATOR | EXPERT
EVERY_ROLE = STAFF | {"stakeholder"}
PUBLIC = EVERY_ROLE | {"nobody"}


class Route:
    """A named URL, and for each method who may use it: `Route("admin:job", [job.pk], get=EVERY_ROLE)`.

    Those who may must get neither a refusal nor a 404. `data` is what methods other than GET send.
    """

    def __init__(self, name, args=(), *, query="", data=None, **methods):
        self.name, self.args, self.query, self.data, self.methods = name, args, query, data or {}, methods


@dataclass
class Action:
    """An action of a model's list, tried on one row."""

    row: object
    name: str
    who: frozenset
    data: dict = field(default_factory=dict)

    def as_route(self):
        data = {"action": self.name, "index": 0, "_selected_action": self.row.pk, **self.data}
        return Route(url_name(self.row, "changelist"), data=data, post=self.who)


def url_name(row, view):
    return f"admin:{row._meta.app_label}_{row._meta.model_name}_{view}"


def model_routes(row, *, view, add=None, change=None, delete=None):
    """The list, form, history and deletion of a ModelAdmin."""
    yield Route(url_name(row, "changelist"), get=view)
    yield Route(url_name(row, "change"), [row.pk], get=view, post=change or frozenset())
    if add:
        yield Route(url_name(row, "add"), get=add, post=add)
    if change:
        yield Route(url_name(row, "history"), [row.pk], get=view & STAFF)
    if delete:
        yield Route(url_name(row, "delete"), [row.pk], data={"post": "yes"}, get=delete, post=delete)
        yield Action(row, "delete_selected", delete)
