from apps.api.tokens import make_token
from tests.support.access import ADMINISTRATOR, EVERY_ROLE, STAFF, SUPERUSER, Route


def routes(people):
    yield Route("admin:tokens", get=EVERY_ROLE)
    yield Route("admin:token_new", data={"name": "New", "days": 7}, get=EVERY_ROLE, post=EVERY_ROLE)
    for owner, who in {"superuser": SUPERUSER, "administrator": ADMINISTRATOR, "expert": STAFF}.items():
        make_token(people[owner], "Pipeline")
        yield Route("admin:token_revoke", [people[owner].tokens.get().pk], get=who, post=who)
