"""What a browser would send for a page's form."""

import re
from html.parser import HTMLParser


def submitted(response, form_id):
    reader = FormReader()
    reader.feed(re.sub(r"(?s)<template.*?</template>", "", response.text).partition(f'id="{form_id}"')[2])
    return reader.data


class FormReader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.data, self.name, self.text, self.is_over = {}, None, None, False

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if self.is_over:
            return
        if tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            if "checked" in attrs:
                self.data[attrs["name"]] = [attrs.get("value", "on")]
        elif tag == "input":
            self.data.setdefault(attrs["name"], []).append(re.sub(r"[\r\n]", "", attrs.get("value", "")))
        elif tag in ("select", "textarea"):
            self.name, self.text = attrs["name"], ""
        elif tag == "option" and self.name and ("selected" in attrs or self.name not in self.data):
            self.data[self.name] = [attrs["value"]]

    def handle_data(self, data):
        if self.name:
            self.text += data

    def handle_endtag(self, tag):
        if tag == "textarea" and self.name:
            self.data[self.name] = [re.sub(r"\r\n?|\n", "\r\n", self.text.removeprefix("\n"))]
        self.name = None if tag in ("select", "textarea") else self.name
        self.is_over |= tag == "form"
