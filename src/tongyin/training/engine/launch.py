"""This process's place among those that torchrun started, known without importing torch."""

import os


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_first_process() -> bool:
    return process_count() == 1 or int(os.environ.get("RANK", 0)) == 0
