from tests.support.access import EVERY_ROLE, Route


def routes(people):
    yield Route("admin:index", get=EVERY_ROLE)
