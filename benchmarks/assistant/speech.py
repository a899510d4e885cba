"""Speak text with Kokoro and hear it again with Whisper. This is synthesised speech, not recordings.

It needs `pip install "misaki[zh]" ctranslate2`, and the voices of the npm package kokoro-js.
"""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, SessionOptions
from scipy.signal import resample_poly

from tongyin.nn.cpus import thread_limit

KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
WHISPER = "openai/whisper-small"
BEAMS = 4
LONGEST_OUTPUT = 60  # tokens; Whisper sometimes repeats itself without end


class Speaker:
    def __init__(self, voices: Path) -> None:
        from misaki.zh import ZHG2P

        options = SessionOptions()
        options.intra_op_num_threads = thread_limit() or 0
        self._session = InferenceSession(hf_hub_download(KOKORO, "onnx/model.onnx"), options)
        self._phones = ZHG2P()
        self._ids = json.loads(Path(hf_hub_download(KOKORO, "tokenizer.json")).read_bytes())["model"]["vocab"]
        self._voices = [np.fromfile(path, np.float32).reshape(-1, 1, 256) for path in sorted(voices.glob("z*.bin"))]

    def say(self, text: str, voice: int) -> np.ndarray:
        """At 16 kHz."""
        ids = [self._ids[phone] for phone in self._phones(text)[0] if phone in self._ids]
        style = self._voices[voice % len(self._voices)][len(ids)]
        inputs = {"input_ids": np.array([[0, *ids, 0]]), "style": style, "speed": np.ones(1, np.float32)}
        return resample_poly(self._session.run(None, inputs)[0].ravel(), 2, 3)


class Recogniser:
    def __init__(self, folder: Path) -> None:
        """`folder` keeps the int8 copy of the model."""
        import ctranslate2
        from transformers import WhisperProcessor

        if not folder.exists():
            ctranslate2.converters.TransformersConverter(WHISPER).convert(str(folder), quantization="int8")
        self._model = ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=thread_limit() or 0)
        self._processor = WhisperProcessor.from_pretrained(WHISPER)
        self._view = ctranslate2.StorageView.from_array

    def hear(self, audio: np.ndarray) -> list[dict[str, str | float]]:
        """The N-best list, with each hypothesis's log probability."""
        features = self._processor(audio, sampling_rate=16_000, return_tensors="np").input_features
        prompt = ["<|startoftranscript|>", "<|zh|>", "<|transcribe|>", "<|notimestamps|>"]
        (result,) = self._model.generate(
            self._view(np.ascontiguousarray(features)), [prompt], beam_size=BEAMS, num_hypotheses=BEAMS,
            return_scores=True, max_length=2 * LONGEST_OUTPUT,
        )  # fmt: skip
        return [
            {"text": self._processor.decode(ids, skip_special_tokens=True), "score": round(mean * len(ids), 3)}
            for ids, mean in zip(result.sequences_ids, result.scores, strict=True)
        ]
