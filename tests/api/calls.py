def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def refusal(response, status=422):
    """The message of a refusal, which has the one shape."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/json"
    assert set(response.json()) == {"error", "message", "fields"}
    return response.json()["message"]


def every(api, path, **params):
    items, cursor = [], {}
    while cursor != {"after": None}:
        page = ok(api.get(path, params=params | cursor))
        items, cursor = items + page["items"], {"after": page["next"]}
    return items


def content(utterance="Where is my card?", **turn):
    return {"script": {"turns": [{"utterance": utterance, **turn}]}}


def sheet(rows, header="question,expected"):
    return "\n".join([header, *map(",".join, rows)]).encode()
