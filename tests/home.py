"""Templates and names for a small home."""

HOME = {
    "language": "zh-CN",
    "skip_words": ["劳驾"],
    "expansion_rules": {"set": "(调到|设为)", "place": "[{area}[的]]"},
    "lists": {
        "degrees": {"range": {"from": 10, "to": 30, "fractions": "halves"}},
        "level": {"range": {"type": "percentage", "from": 0, "to": 100}},
        "color": {"values": [{"in": "红[色]", "out": "red"}, {"in": "蓝[色]", "out": "blue"}]},
        "message": {"wildcard": True},
    },
    "intents": {
        "on": {"data": [
            {"sentences": ["(打开|开)<place>灯"], "slots": {"domain": "light"}},
            {"sentences": ["(打开|开)<place>{name}"], "requires_context": {"domain": ["fan", "light"]}},
        ]},
        "off": {"data": [
            {"sentences": ["(关闭|关)<place>灯"], "slots": {"domain": "light"}},
            {"sentences": ["(关闭|关)<place>{name}"], "excludes_context": {"domain": "lock"}},
        ]},
        "unlock": {"data": [{"sentences": ["打开{name}"], "requires_context": {"domain": "lock"}}]},
        "heat": {"data": [{"sentences": ["[把]<place>(温度|空调)<set>{degrees:temperature}[度]"]}]},
        "light": {"data": [{"sentences": ["亮度<set>{level}[%]", "灯<set>{color}"]}]},
        "remind": {"data": [{"sentences": ["{1..60:minutes}分钟后提醒我{message}"]}]},
        "later": {"data": [{"sentences": ["{1..24:hours}小时后{message}"]}]},
    },
}  # fmt: skip
NAMES = [
    *({"name": name, "label": "area"} for name in ("客厅", "卧室", "厨房")),
    {"name": "风扇", "id": "f1", "label": "name", "domain": "fan", "phone": "13800138000"},
    {"name": "大门", "id": "d1", "label": "name", "domain": "lock"},
    {"name": "台灯", "id": "l1", "label": "name", "domain": "light", "area": "客厅"},
    {"name": "台灯", "id": "l2", "label": "name", "domain": "light", "area": "卧室"},
]


# A name of each kind that Home Assistant's templates ask for.
_DEVICES = {
    "light": "厨房灯 夜灯 灯A 灯B",
    "switch": "咖啡机",
    "fan": "落地扇",
    "media_player": "电视",
    "climate": "空调",
    "cover": "车库门",
    "valve": "花园水阀 厨房水阀",
    "lock": "前门 后门",
    "vacuum": "小白扫地机器人",
    "lawn_mower": "小绿",
    "sensor": "手机",
    "binary_sensor": "天窗",
    "person": "奶奶",
    "weather": "杭州",
    "todo": "家务清单",
    "scene": "观影",
    "script": "晚安",
}
WHOLE_HOME = [
    *({"name": name, "label": "area"} for name in ("客厅", "卧室", "厨房", "走廊")),
    *({"name": name, "label": "floor"} for name in ("一楼", "二楼")),
    *({"name": name, "label": "name", "domain": domain} for domain, own in _DEVICES.items() for name in own.split()),
]


def commands(model, text, **options):
    return [(each.label, each.slots) for each in model.predict([text], **options)[0].commands]
