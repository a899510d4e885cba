"""Start Home Assistant with its demo devices on a port of loopback, and print an administrator's token.

This runs in Home Assistant's own environment, as `python start_home_assistant.py FOLDER PORT`. The `hass` command would
also set up the front end and integrations that reach the internet, so only what a conversation needs is set up here.
"""

import asyncio
import logging
import socket
import sys
from datetime import timedelta

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.components import demo
from homeassistant.components.network import util as network
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.setup import async_setup_component

LOOPBACK = "127.0.0.1"
INTEGRATIONS = ["homeassistant", "http", "api", "websocket_api", "config", "wyoming", "intent_script", "demo"]
PLATFORMS = ["climate", "cover", "fan", "light", "lock", "media_player", "switch"]
CORE = {
    "language": "zh-Hans",
    "country": "CN",
    # The demo's locks are in no registry, so they can be named only here.
    "customize": {"lock.front_door": {"friendly_name": "前门"}, "lock.kitchen_door": {"friendly_name": "后门"}},
}
SCRIPTS = {"Inspect": {"speech": {"text": "{{ name }}没有问题"}}}


def refuse_other_addresses(event, arguments):
    """If its port is taken, Home Assistant would fall back to listening on every address."""
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        own_socket, address = arguments
        if own_socket.family != socket.AF_UNIX and address[0] != LOOPBACK:
            raise PermissionError(f"This Home Assistant keeps to loopback, and not {address}.")


async def run(folder, port):
    config = {"http": {"server_host": [LOOPBACK], "server_port": port}, "intent_script": SCRIPTS}
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    await async_process_ha_core_config(hass, CORE)
    for integration in INTEGRATIONS:
        if not await async_setup_component(hass, integration, config):
            sys.exit(f"{integration} could not be set up.")
    await hass.async_start()
    await hass.async_block_till_done()

    owner = await hass.auth.async_create_user("Owner", group_ids=["system-admin"])
    grant = await hass.auth.async_create_refresh_token(
        owner, client_name="tongyin", token_type="long_lived_access_token", access_token_expiration=timedelta(days=1)
    )
    print(hass.auth.async_create_access_token(grant), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    logging.basicConfig()
    sys.addaudithook(refuse_other_addresses)
    # It would look up its route to the internet, to learn its own address.
    network.async_get_source_ip = lambda _: LOOPBACK
    # The demo's cameras and the like need further packages.
    demo.COMPONENTS_WITH_CONFIG_ENTRY_DEMO_PLATFORM = PLATFORMS
    asyncio.run(run(sys.argv[1], int(sys.argv[2])))
