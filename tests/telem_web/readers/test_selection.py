import random

import pytest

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


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<p>Price: $12</p>", "Price: $12"),
        ("<math display=block><msqrt><mn>16</mn></msqrt></math>", r"$\sqrt{16}$"),
        ("<pre>rm -r x</pre>", "```\nrm -r x\n```"),
        ("<dl><dt>Weight<dd>3 kg</dl>", "3 kg"),
        ("<ul><li><a href=/a>Report</a><li>The data, in full.</ul>", "[Report](https://example.org/a)"),
    ],
)
def test_a_short_block_at_the_end_of_the_content_is_kept(read, html, markdown):
    prose = "".join(
        f"<p>The committee met on day {n}, and discussed the budget at length.</p>" for n in range(6)
    )
    assert markdown in read(f"<main><article><h1>Minutes</h1>{prose}{html}</article></main>").text
