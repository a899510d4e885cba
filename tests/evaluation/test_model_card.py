from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from tongyin.evaluation.model_card import write_card
from tongyin.storage.manifest import Manifest


def test_a_card_has_the_kept_epochs_scores_and_labels_stay_text(tmp_path):
    training = {"best_epoch": 1, "dev_accuracy": [{"clean": 0.9, "noisy": 0.8}, {"clean": 0.1, "noisy": 0.1}]}
    labels = ["<script>", "a\n```\n<b>", "[x](http://example.com)"]
    Manifest(task="classify", language="yue", vocabulary_size=9, labels=labels, training=training).save(tmp_path)
    write_card(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.language, card.data.pipeline_tag) == ("yue", "text-classification")
    assert {each.dataset_name: each.metric_value for each in card.data.eval_results} == {
        "Clean dev data": 0.9,
        "Noisy dev data": 0.8,
    }
    page = MarkdownIt().render(card.text)
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<b>", "<a "))
