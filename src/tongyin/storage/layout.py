"""The names of the files in a model folder. Saved models depend on them."""

MANIFEST = "tongyin.json"
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
GRAPH_FILE = "model.onnx"
RESTORER_FILE = "restorer.safetensors"
NAMES_FILE = "names.json"
SYLLABLES_FILE = "syllables.safetensors"
CORRECTOR_FILE = "corrector.json"
SCOPE_FILE = "scope.safetensors"
SLOT_VALUES_FILE = "slot-values.json"
COMMANDS_FILE = "commands.json"
CARD_FILE = "README.md"
CURVES = "tensorboard"
KEPT_STEP = "step-"

# In the working folder of a run.
RUN_FILE = "run.json"
SEALS_FILE = "checksums.tsv"

# What a model may have beside its network and its vocabulary.
PARTS = (RESTORER_FILE, NAMES_FILE, SYLLABLES_FILE, CORRECTOR_FILE, SCOPE_FILE, SLOT_VALUES_FILE, COMMANDS_FILE)
