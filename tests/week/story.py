"""What the bots say and do during the week. Each decides from its request alone, as a real model must."""

import re

from retinue.scripted.model import Refusal, Reply
from tests.support.server import bot_of, call, dm, echo, plugin_call

PAGE, FACT = "http://127.0.0.1:9/octopus", "An octopus has three hearts."
BRIEF_TASK = "Write my morning brief: the science news, a word from @calendar and @weather, and a sticker."
TRIAGE_TASK = "The build has failed. Have @developer fix it and @reviewer check the fix."
FIX = "sed -i 's/a - b/a + b/' shop.py && python3 test_shop.py && git commit -qam 'Fix the sum' && git log -1"
CLEAN_UP = "rm -rf build/"


def morning_brief(request):
    prompt, result = request.prompt, request.tool_result
    if "Dentist" in prompt and "Sunny" in prompt:
        news = FACT if FACT in str(request.messages) else "No news."
        sticker = " [[sticker: party 🎉]]" if "[[sticker:" in str(request.messages) else ""
        return f"Good morning! {news} Dentist at 3, sunny.{sticker}"
    if result is None:
        return plugin_call(request, "telem_search", queries=["science news"])
    if 'source="telem_search"' in result and PAGE in result:
        return plugin_call(request, "telem_fetch", urls=[PAGE])
    asks = [
        ("message_agent", {"target": bot, "message": "Anything today?"}) for bot in ("calendar", "weather")
    ]
    return Reply(calls=asks) if FACT in result else result


def lead(request):
    if "The fix is sound" in request.prompt:
        return "The build is fixed, and the fix is reviewed."
    if commit := re.search(r"Fixed in (\w{40})", request.prompt):
        return dm("reviewer", f"Please review {commit[1]}.")
    return dm("developer", "Please fix " + re.search(r"test_\w+", request.prompt)[0])


def developer(request):
    if request.tool_result is None:
        return call("terminal", command=CLEAN_UP if "clean up" in request.prompt else FIX)
    commit = re.search(r"commit (\w{40})", request.tool_result)
    return f"Fixed in {commit[1]}." if commit else f"Done: {request.tool_result}"


def reviewer(request):
    if request.tool_result is None:
        commit = re.search(r"\w{40}", request.prompt)[0]
        return call("terminal", command=f"git --no-pager show {commit}")
    return "The fix is sound." if "a + b" in request.tool_result else f"No fix: {request.tool_result}"


class Story:
    """The model's script. While `outage` is set, the provider is down."""

    outage = False

    def __call__(self, request):
        if self.outage:
            return Refusal(503, "The service is temporarily unavailable.")
        bot, everything = bot_of(request), str(request.messages)
        if "Introduce yourself" in request.prompt:
            return echo(request)
        if "scheduled cron job" in everything:
            return morning_brief(request) if "morning brief" in everything else lead(request)
        if "passport" in request.prompt:
            return dm("archivist", "Where is the passport?")
        if "box 7" in request.prompt:
            return "The archivist says: It is in box 7."
        if "What was the news" in request.prompt:
            return FACT if FACT in everything else "I do not know."
        if "Anything today?" in request.prompt:
            return {"calendar": "Dentist at 3.", "weather": "Sunny."}[bot]
        return {"developer": developer, "reviewer": reviewer}.get(bot, echo)(request)
