from tests.support.access import ADMINISTRATOR, EVERY_ROLE, SUPERUSER, Route, model_routes


def routes(people):
    yield from model_routes(people["expert"], view=ADMINISTRATOR, add=ADMINISTRATOR, change=ADMINISTRATOR)
    yield Route("admin:accounts_user_change", [people["superuser"].pk], get=ADMINISTRATOR, post=SUPERUSER)
    yield Route("admin:password_change", get=EVERY_ROLE, post=EVERY_ROLE)
