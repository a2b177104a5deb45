from retinue.inbox.service import Item, ItemKind


def test_messages_that_one_budget_holds_share_an_item_which_outlasts_the_first(local):
    inbox = local.team.inbox
    local.core.budgets.set_daily("alice", 1, None)
    spent = local.send("alice", "hi")
    local.core.spending.record(spent, 5, None)
    local.reply(spent, "hello")
    held = [local.send("alice", text) for text in ("one", "two", "three")]
    [item] = inbox.items()
    assert item.actions == ["continue", "stop"]
    local.run(inbox.act, item.id, "stop")
    assert [local.now(turn).state for turn in held] == ["stopped", "held", "held"]
    assert [item.turn for item in inbox.items()] == [held[1].id]


def test_an_open_item_takes_the_newest_cause(local):
    for cause in ("No key.", "No credit."):
        local.team.inbox.add(Item(kind=ItemKind.ROUTINE_FAILED, key="k", bot="bob", chat="bob", text=cause))
    assert [item.text for item in local.team.inbox.items()] == ["No credit."]
