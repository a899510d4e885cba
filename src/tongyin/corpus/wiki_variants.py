"""Chinese Wikipedia's rules for its two scripts, such as -{zh-hans:软件;zh-hant:軟件}-."""

import re

from tongyin.text.script import simplified, traditional

# In order of preference.
_VARIANTS = {
    "simplified": ("zh-hans", "zh-cn", "zh-sg", "zh-my", "zh"),
    "traditional": ("zh-hant", "zh-hk", "zh-tw", "zh-mo", "zh"),
}
_RULE = re.compile(r"-\{([^{}]*)\}-")
_FLAGS = re.compile(r"\s*((?:[A-Z-]|zh[a-z-]*+)(?:\s*;\s*(?:[A-Z-]|zh[a-z-]*+))*+;?)?\s*\|")
_CHOICE = re.compile(r"\s*(?:([^=]*)=>)?\s*(zh(?:-[a-z]+)?)\s*:(.*)", re.IGNORECASE | re.DOTALL)
# These define a rule for the page or its title, or describe one, and show none of its text.
_UNSEEN = set("HT-DN")


def with_one_variant(page: str, script: str | None, default: str) -> str:
    """Each rule as its text in `script`, or else in the script of the rest of the page, or else in `default`."""
    if "-{" not in page:
        return page
    chosen = script or _script_of(_RULE.sub("", page)) or default
    return _RULE.sub(lambda rule: _chosen_variant(rule[1], chosen), page)


def _script_of(text: str) -> str | None:
    lead = sum(map(str.__ne__, text, simplified(text))) - sum(map(str.__ne__, text, traditional(text)))
    return None if not lead else "traditional" if lead > 0 else "simplified"


def _chosen_variant(rule: str, script: str) -> str:
    if found := _FLAGS.match(rule):
        flags, rule = set(re.split(r"\s*;\s*", found[1] or "")), rule[found.end() :]
        if flags & _UNSEEN:
            return ""
        if "R" in flags:
            return rule
    choices = [choice for part in rule.split(";") if (choice := _CHOICE.fullmatch(part))]
    if not choices:
        return rule
    texts = {choice[2].lower(): choice[3] for choice in choices}
    return next((texts[name] for name in _VARIANTS[script] if name in texts), choices[0][1] or choices[0][3]).strip()
