"""What a home holds: its exposed devices, its rooms and floors, and the room of each speaker."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tongyin.names.entries import LONGEST_NAME, MAX_ALIASES
from tongyin.text.script import is_han

Record = Mapping[str, Any]  # as Home Assistant's API gives it


@dataclass(frozen=True)
class Registries:
    """Home Assistant's own records. Entities that were made in YAML may have a state and no entry."""

    exposed_states: Sequence[Record]
    entities: Mapping[str, Record | None]  # by entity id, for the exposed entities and the speakers
    devices: Sequence[Record]
    areas: Sequence[Record]
    floors: Sequence[Record]


@dataclass(frozen=True)
class Area:
    id: str
    name: str
    aliases: tuple[str, ...]
    floor: str | None


@dataclass(frozen=True)
class Floor:
    id: str
    name: str
    aliases: tuple[str, ...]


@dataclass(frozen=True)
class Device:
    """An exposed entity, which is what a person calls a device."""

    id: str
    names: tuple[str, ...]
    device_class: str | None
    area: Area | None

    @property
    def traits(self) -> dict[str, str]:
        """Return what requests and templates may ask of the device, under the names of their slots."""
        traits = {
            "domain": self.id.partition(".")[0],
            "device_class": self.device_class,
            "area": self.area.name if self.area else None,
            "floor": self.area.floor if self.area else None,
        }
        return {slot: value for slot, value in traits.items() if value}


@dataclass(frozen=True)
class Home:
    devices: Mapping[str, Device]
    areas: Sequence[Area]
    floors: Sequence[Floor]
    speaker_areas: Mapping[str, Area]  # by the id of a satellite's entity, or of any physical device

    def hotwords(self) -> list[dict[str, Any]]:
        rows = [_hotword("name", device.id, device.names) | device.traits for device in self.devices.values()]
        rows += [_hotword("area", area.id, [area.name, *area.aliases]) for area in self.areas]
        rows += [_hotword("floor", floor.id, [floor.name, *floor.aliases]) for floor in self.floors]
        return [row for row in rows if row["name"]]

    def has_device(self, wanted: Mapping[str, Any], entity_id: str | None = None) -> bool:
        """Return whether a device has all the wanted traits. A trait may be a list of values, of which any will do."""
        allowed = {slot: values if isinstance(values, list) else [values] for slot, values in wanted.items()}
        devices = self.devices.values() if entity_id is None else [self.devices[entity_id]]
        every_traits = (device.traits for device in devices)
        return any(all(traits.get(slot) in values for slot, values in allowed.items()) for traits in every_traits)


def home_of(registries: Registries) -> Home:
    floors = {
        floor["floor_id"]: Floor(floor["floor_id"], floor["name"], tuple(sorted(floor["aliases"])))
        for floor in registries.floors
    }
    areas = {}
    for area in registries.areas:
        floor = floors.get(area["floor_id"])
        aliases = tuple(sorted(area["aliases"]))
        areas[area["area_id"]] = Area(area["area_id"], area["name"], aliases, floor.name if floor else None)
    areas_of = {owner: areas[area_id] for owner, area_id in _area_ids(registries).items() if area_id in areas}

    devices = {}
    for state in registries.exposed_states:
        entity_id = state["entity_id"]
        names = _names(state, registries.entities.get(entity_id))
        devices[entity_id] = Device(entity_id, names, state["attributes"].get("device_class"), areas_of.get(entity_id))
    return Home(devices, list(areas.values()), list(floors.values()), areas_of)


def _area_ids(registries: Registries) -> dict[str, str | None]:
    """Return the area of each physical device and entity. One that has none is where its parent or its device is."""
    own = {device["id"]: device["area_id"] for device in registries.devices}
    area_ids = {
        device["id"]: device["area_id"] or own.get(device.get("parent_device_id")) for device in registries.devices
    }
    for entity_id, entry in registries.entities.items():
        if entry:
            area_ids[entity_id] = entry["area_id"] or area_ids.get(entry["device_id"])
    return area_ids


def _names(state: Record, entry: Record | None) -> tuple[str, ...]:
    """Return the names of an entity. Among an entry's aliases, null stands for the entity's own name."""
    object_id = state["entity_id"].partition(".")[2]
    own_name = str(state["attributes"].get("friendly_name") or object_id.replace("_", " "))
    aliases = entry["aliases"] if entry else []
    return tuple(own_name if alias is None else alias for alias in aliases or [None])


def _hotword(label: str, identifier: str, names: Iterable[str]) -> dict[str, Any]:
    """Return a row of hot words.

    A name that no list could hold is left out, so that one odd device does not cost the whole home.
    """
    usable = [name.strip() for name in names if 0 < len(name.strip()) <= LONGEST_NAME]
    # Replies say the first name, and many a device has an English one from its maker and a Chinese alias.
    usable.sort(key=lambda name: not any(map(is_han, name)))
    return {"name": usable[0] if usable else None, "aliases": usable[1:MAX_ALIASES], "label": label, "id": identifier}
