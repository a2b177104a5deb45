import random

from telem_web.readers.selection import model


def test_all_blocks_together_score_as_each_does_alone():
    trained, chance = model.load(), random.Random(1)
    columns = {name: [0, 255, *chance.choices(range(256), k=50)] for name in trained.features}

    def leaf(tree, block):
        while not isinstance(tree, int):
            feature, threshold, low, high = tree
            tree = high if columns[trained.features[feature]][block] > threshold else low
        return tree

    assert trained.totals(columns) == [
        sum(leaf(tree, block) for tree in trained.trees) for block in range(52)
    ]
