"""Every limit of the server. docs/serving.md lists them for users."""

HEADER_BYTES = 64_000
BODY_BYTES = 1_000_000

TEXTS = 256
TEXT_CHARACTERS = 10_000
REQUEST_CHARACTERS = 50_000
HOTWORDS = 10_000
LOOKUP_CHARACTERS = 200  # a name, or a short request with a name in it
CANDIDATES = 100

# Work is counted in characters of a classifier's or a tagger's input.
CORRECTOR_WEIGHT = 10
HOTWORDS_PER_CHARACTER = 10
WAITING_CHARACTERS = 100_000
SHORT_CHARACTERS = 256  # about one pass through the network, so a longer request gains nothing from a batch
SHORT_ASSISTANT_CHARACTERS = 24  # in one text, since matching a longer one to templates can take as long as that pass
LONG_AT_ONCE = 4

SPOKEN_CHARACTERS = 120  # about half a minute of speech, in a request over Wyoming
CONVERSATIONS = 1000  # whose last turn the Wyoming service keeps
TURN_SECONDS = 60

CLIENT_SECONDS = 15  # to send a request, and again to read its answer
SHUTDOWN_SECONDS = 8  # Docker kills a container ten seconds after it asks it to stop


class BusyError(Exception):
    """Too much work is waiting."""


def check_room(waiting: int, cost: int) -> None:
    """Refuse work that would overfill the queue. An empty queue takes any request, or the largest could never run."""
    if waiting and waiting + cost > WAITING_CHARACTERS:
        raise BusyError
