"""A notice as each kind of webhook takes it. Text goes only where the receiver reads no markup or mention."""

from collections.abc import Callable
from html import escape
from typing import Any

from apps.schedules.models import Alert
from apps.schedules.notice import Notice

Json = dict[str, Any]


def slack(notice: Notice) -> Json:
    """Block Kit. A line is short enough to stay under a section's 3,000 characters when it is escaped."""

    def plain(text: str) -> Json:
        return {"type": "plain_text", "text": escape(text, quote=False), "emoji": False}

    title = {"type": "text", "text": notice.title, "style": {"bold": True}}
    link = {"type": "mrkdwn", "text": f"<{escape(notice.link, quote=False)}|{notice.link_label}>", "verbatim": True}
    return {
        "text": escape(notice.title, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [title]}]},
            *({"type": "section", "text": text} for text in [*map(plain, notice.paragraphs), link]),
        ],
    }


def teams(notice: Notice) -> Json:
    """An Adaptive Card for a Workflows webhook. A TextRun, unlike a TextBlock, reads no Markdown."""

    def block(text: str, **style: str) -> Json:
        literal = text.replace("{{", "{\u200b{")  # or {{DATE(…)}} would be filled in
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": literal, **style}]}

    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [block(notice.title, weight="Bolder", size="Medium"), *map(block, notice.paragraphs)],
        "actions": [{"type": "Action.OpenUrl", "title": notice.link_label, "url": notice.link}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def signed_json(notice: Notice) -> Json:
    data = {"events": notice.events, "title": notice.title, "lines": notice.lines, "quotes": notice.quotes}
    return {"type": notice.events[0], "timestamp": notice.when, "data": data | {"url": notice.link} | notice.facts}


SHAPES: dict[str, Callable[[Notice], Json]] = {
    Alert.Channel.SLACK: slack,
    Alert.Channel.TEAMS: teams,
    Alert.Channel.JSON: signed_json,
}
