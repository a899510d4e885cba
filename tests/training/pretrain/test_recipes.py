import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.training.pretrain.recipe import Masking, Recipe, read_recipe


def test_a_file_changes_only_what_it_names(tmp_path):
    assert read_recipe(write(tmp_path / "a.toml", "masking.rate = 0.2")) == Recipe(masking=Masking(rate=0.2))


def test_recipes_extend_one_another_and_the_later_one_holds(tmp_path):
    write(tmp_path / "both.toml", 'extends = ["markbert", "pmbert"]')
    recipe = read_recipe(write(tmp_path / "mine.toml", 'extends = "both.toml"\n[masking]\nmasked = 0.7'))
    assert recipe.masking == Masking(rate=0.45, masked=0.7, replacement="homophone", whole_words=0.5)
    assert recipe.detects and recipe.sound.is_predicted
    assert read_recipe("markbert+pmbert") == read_recipe(tmp_path / "both.toml")
    assert read_recipe("pmbert+markbert").masking.rate == 0.15


def test_a_fault_is_laid_at_its_own_file_and_rules_between_keys_wait_for_all_files(tmp_path):
    first = write(tmp_path / "a.toml", "masking.masked = 1")
    second = write(tmp_path / "b.toml", "masking.replaced = 0")
    assert read_recipe(f"{first}+{second}").masking == Masking(masked=1, replaced=0)
    write(first, "masking.masked = 2")
    with pytest.raises(TongyinError, match=r"a\.toml: masking\.masked"):
        read_recipe(write(second, 'extends = "a.toml"'))


def test_a_batch_size_of_ones_own_holds_on_a_processor_too(tmp_path):
    assert (read_recipe("pmbert").batch_size, read_recipe("pmbert").cpu_batch_size) == (1024, 16)
    assert read_recipe(write(tmp_path / "a.toml", 'extends = "pmbert"\nbatch_size = 64')).cpu_batch_size == 64


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("batchsize = 2", "batchsize"),
        ("[sound]\ntone = true", "sound.tone is not a key.* representation"),
        ('batch_size = "2"', "batch_size should be a valid integer"),
        ("grow_vocabulary = 1", "grow_vocabulary should be a valid boolean"),
        ("masking = 0.2", "masking should be a table"),
        ("masking.masked = 0.95", r"masked \+ replaced"),
        ("masking.rate = nan", "rate"),
        ('sound.use = "both"', "sound.use should be 'none'"),
        ("detection.classes = 4", "classes"),
        ("dropout = 1", "dropout"),
        ('extends = "markbert+denoise"', "denoise"),
        ('extends = "a.toml"', "extends itself"),
        ("extends = 3", "extends"),
        ("warmup =", "line 1|end of document"),
        ("warmup = " + "[" * 3000, "recursion"),
        ("batch_size = " + "9" * 5000, "digits"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(TongyinError, match=rf"a\.toml:? .*({message})"):
        read_recipe(write(tmp_path / "a.toml", content))


def test_a_recipe_or_its_name_may_be_too_long(tmp_path):
    with pytest.raises(TongyinError, match="limit is 100,000 bytes"):
        read_recipe(write(tmp_path / "a.toml", "#" * 100_001))
    with pytest.raises(TongyinError, match="recipe"):
        read_recipe("a" * 5000)


def test_swaps_by_synonym_alone_need_a_file(corpus, tmp_path):
    recipe = write(tmp_path / "a.toml", 'extends = "markbert"\ndetection.by_sound = false')
    with pytest.raises(TongyinError, match="--synonyms"):
        tongyin.pretrain(corpus, tmp_path / "out", recipe=recipe, base=tmp_path / "none")
