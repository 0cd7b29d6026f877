from apps.core.text import clip
from apps.core.values import Value
from apps.judging.script import Script


class Content(Value):
    """Everything about a question that is versioned."""

    script: Script
    description: str = ""
    groups: list[str] = []
    columns: dict[str, str] = {}  # a spreadsheet's other columns, kept for export

    @property
    def title(self) -> str:
        scenario = self.script.scenario
        return clip((self.description or scenario.description) if scenario else self.script.turns[0].utterance, 300)
