"""Every function of Hermes that Retinue replaces, and why.

Use a public hook, middleware or setting where one does the job. Otherwise add a row and call its `apply`.
Never assign to a name of Hermes: after a rename, an assignment does nothing and says nothing.
"""

from __future__ import annotations

from functools import partial

from .patching import Patch

_SERVER = "tui_gateway.server"
_SERVER_REQUESTS = "tui_gateway.server_requests"

# Budgets

GATE = Patch(
    "hermes_cli.middleware:run_llm_execution_middleware",
    "Asks before each model call. Registered middleware that raises, or is unloaded, lets the call through.",
    safeguard="budget",
    everywhere=True,
)
METER = Patch(
    "hermes_state:SessionDB.queue_token_counts hermes_state:SessionDB.update_token_counts",
    "Reports what Hermes books for each model call.",
    safeguard="spending",
)
AUXILIARY_METER = Patch(
    "hermes_state:SessionDB.record_auxiliary_usage",
    "Reports what Hermes books for a side task, such as a summary.",
    safeguard="spending",
)
AGENT_RUN = Patch(
    "run_agent:AIAgent.run_conversation",
    "Reports the calls that Hermes does not book, and the provider's own error when a turn fails. "
    "Has the system prompt built anew if its files have changed; Hermes' hook comes too late for that. "
    "Gives a routine's run its earlier messages when its teammates have answered.",
    safeguard="spending",
)
CLOSING_SUMMARY = Patch(
    "run_agent:AIAgent._handle_max_iterations",
    "The call that sums up a turn at its limit on steps passes no middleware, and is not booked.",
)
CODEX_TURN = Patch(
    "run_agent:AIAgent._run_codex_app_server_turn",
    "Asks before a turn that the Codex program runs, whose calls pass no middleware.",
    safeguard="budget",
)

# Providers


HTTP_REQUEST = Patch(
    "httpx:HTTPTransport.handle_request",
    "A model's host that does not accept a connection fails the turn in seconds, not minutes.",
)
AGENT_BUILD = Patch("run_agent:AIAgent.__init__", "Marks the time in which Hermes probes the model's server.")
CONNECT = Patch("socket:socket.connect", "0.19.0 would wait for each of its many probes of a silent host.")
BACKOFF = Patch(
    "agent.retry_utils:jittered_backoff",
    "Hermes would pause for half a minute between empty or broken answers.",
)
_SHARED_LOGINS = "agent.credential_pool:_borrowed_single_use_pool_root"
LOGIN_LOAD = Patch(
    "hermes_cli.auth:_load_auth_store",
    "Reads a borrowed ChatGPT login as the profile's own.",
    only_without=_SHARED_LOGINS,
    everywhere=True,
)
LOGIN_SAVE = Patch(
    "hermes_cli.auth:_save_auth_store",
    "Saves a borrowed ChatGPT login where it came from, since its refresh token works only once.",
    only_without=_SHARED_LOGINS,
    everywhere=True,
)
LOGIN_LOCK = Patch(
    "hermes_cli.auth:_auth_store_lock",
    "Lets one profile at a time refresh a borrowed login.",
    everywhere=True,
)
LOGIN_SYNC = Patch(
    "agent.credential_pool:CredentialPool._sync_codex_entry_from_auth_store"
    " agent.credential_pool:CredentialPool._sync_entry_from_auth_store",
    "Takes up a ChatGPT token that another bot has refreshed.",
)

# Approvals and questions

APPROVAL_SETTINGS = Patch(
    "tools.approval_context:_get_approval_config tools.approval:_get_approval_config",
    "Approvals wait for the person and go to no model. An untrusted turn asks even if they are off.",
    safeguard="approvals",
)
APPROVAL_REQUEST = Patch(
    f"{_SERVER}:_emit_approval_request",
    "Gives each approval an id. Hermes' own answer settles whichever command has waited longest.",
    safeguard="approvals",
    only_without=_SERVER_REQUESTS,
)
QUESTION_REQUEST = Patch(
    f"{_SERVER}:_block",
    "A question waits for its answer, and no password is asked for in a chat.",
    safeguard="questions",
    only_without=_SERVER_REQUESTS,
)
QUESTION_TIMEOUT = Patch(
    f"{_SERVER}:_clarify_timeout_seconds",
    "A question waits for its answer. The setting for that would also hold in the profile's gateway.",
    only_with=_SERVER_REQUESTS,
)

# Chats

DISPATCH = Patch("tui_gateway.entry:dispatch", "Adds Retinue's methods to the backend's protocol.")
REFERENCES = Patch(
    "agent.context_references:parse_context_references",
    "Expands `@file:` and its kin only in the person's text, since they pass toolset switches and approvals.",
    safeguard="references",
    everywhere=True,
)
SETTINGS = Patch(
    "hermes_cli.config:load_config_readonly",
    "Gives some of Hermes' settings other values in this process. In the profile they would hold everywhere.",
    only_with="tools.bot_mode_dm",
    everywhere=True,
)
CAPABILITY_SYNC = Patch(
    f"{_SERVER}:_sync_bot_capabilities",
    "It would read every profile on each turn. The server restarts a worker whose profile has changed.",
    only_with="tools.bot_mode_probe",
)
STORED_MODEL = Patch(
    f"{_SERVER}:_stored_session_runtime_overrides",
    "A chat follows its profile's model, not the one that it began with.",
)
BUSY_SUBMIT = Patch(
    f"{_SERVER}:_handle_busy_submit",
    "A prompt would interrupt or join a turn that Hermes has just started by itself.",
)
FIRST_CONTACT = Patch(
    f"{_SERVER}:_stage_first_contact_onboarding_note",
    "A bot's first message is not the person's first contact with Hermes, and may be a teammate's.",
    only_with="agent.onboarding:first_contact_turn_note",
)
SLASH_WORKER = Patch(
    f"{_SERVER}:_SlashWorker",
    "0.19.0 starts a second Hermes for each chat, for slash commands that Retinue does not run.",
)
TOOL_REFRESH = Patch(
    "tools.mcp_tool_agent:refresh_agent_mcp_tools tools.mcp_tool:refresh_agent_mcp_tools",
    "Keeps `message_agent` when Hermes rebuilds the tool list in mid-turn, as it does after a compaction.",
    everywhere=True,
)
TOOL_STEP = Patch(
    "run_agent:AIAgent._execute_tool_calls",
    "After a step, adds the messages that steer the turn, or ends it if it has only messaged teammates.",
)
HALT_MESSAGE = Patch(
    "run_agent:AIAgent._toolguard_controlled_halt_response", "Words the closing message of such a turn."
)

# What a model is sent

MESSAGE_SIZE = Patch(
    "agent.model_metadata:_estimate_message_chars",
    "0.19.0 would count a message twice once its time is added, and so compact the chat too early.",
    only_without="agent.model_metadata:_wire_message_shadow",
)
REQUEST = Patch(
    "run_agent:AIAgent._build_api_kwargs",
    "Shortens old tool results and leaves out deferred tools. Middleware sees each provider's own form.",
)
DEFERRABLE_TOOLS = Patch(
    "tools.tool_search:is_deferrable_tool_name",
    "Lets `tool_describe` and `tool_call` reach the tools that are left out of a request.",
)
TOOL_ASSEMBLY = Patch("tools.tool_search:assemble_tool_defs", "The agent itself keeps those tools.")
SURFACE = Patch(
    "agent.system_prompt:_resolve_platform_hint",
    "The bot is not in a terminal UI. In the profile, the setting for that would hold in the real one too.",
)
PROMPT_FACTS = Patch(
    "run_agent:AIAgent._build_system_prompt",
    "0.19.0 names wrong folders for a profile, and calls the day of a rebuild the start of the chat.",
    only_without="agent.system_prompt:_session_start_like",
)
JOB_DELIVERY_NOTICE = Patch(
    "tools.cronjob_tools:_local_delivery_notice",
    "It tells a bot that its new job's results reach nobody. Retinue puts them in the Bot Chat.",
)
JOB_GATEWAY_NOTICE = Patch(
    "tools.cronjob_tools:_gateway_liveness_notice",
    "It tells a bot that its jobs do not run without a gateway. Retinue runs them.",
    only_with="hermes_cli.cron:_builtin_gateway_liveness",
)

# Routines

JOB_ACTIVITY = Patch(
    "run_agent:AIAgent.get_activity_summary",
    "Hermes ends a job that is idle for ten minutes, but the person may take longer to raise a budget.",
)
COMMAND_GUARD = Patch(
    "tools.terminal_tool:_check_all_guards",
    "Reports a command that a routine was denied, so that the person can approve it.",
)
CODE_GUARD = Patch(
    "tools.approval:check_execute_code_guard",
    "Reports code that a routine was denied, so that the person can approve it.",
)
JOB_PROMPT = Patch("cron.scheduler:_build_job_prompt", "Adds the routine's previous result to its prompt.")
JOB_CLOCK = Patch(
    "cron.scheduler:_hermes_now",
    "Hermes names a run's session by the second, so two runs of a routine in one second would share it.",
)
JOB_APPROVAL_MODE = Patch(
    "tools.approval_context:_get_cron_approval_mode tools.approval:_get_cron_approval_mode",
    "A run that has read an outsider's answer is denied dangerous commands, whatever its profile allows.",
    safeguard="routines",
    everywhere=True,
)
JOB_RESULT = Patch("cron.scheduler:run_job", "Keeps the result for the bot's chat.", safeguard="routines")
JOB_DELIVERY = Patch(
    "cron.scheduler:_deliver_result",
    "Sends a result through Retinue's gateway, where that serves its target.",
)
JOB_CLAIM = Patch(
    "cron.scheduler:claim_dispatch",
    "Whoever fired the job has already counted this run.",
    safeguard="routines",
)
JOB_RECORD = Patch(
    "cron.scheduler:mark_job_run",
    "Notes the outcome and no more, since whoever fired the job has set its next run.",
    safeguard="routines",
)

# Messengers

SESSION_CONTEXT = Patch(
    f"{_SERVER}:_set_session_context", "Tells tools and plugins which chat in a messenger a turn answers."
)
_gateway = partial(Patch, in_gateway=True)
GATEWAY_START = _gateway("hermes_cli.gateway:run_gateway", "Applies the other patches of the gateway.")
GATEWAY_CONNECT = _gateway(
    "gateway.run:GatewayRunner._connect_adapter_with_timeout", "Finds the runner before any message comes."
)
GATEWAY_MESSAGE = _gateway(
    "gateway.platforms.base:BasePlatformAdapter.handle_message",
    "A message would interrupt or replace the one before it, and a command act on the gateway's session.",
)
GATEWAY_AGENT = _gateway(
    "gateway.run:GatewayRunner._handle_message_with_agent",
    "Queues a turn in place of running one. 0.19.0's only hook comes before the sender is checked.",
)
GATEWAY_FAREWELL = _gateway(
    "gateway.run:GatewayRunner._notify_active_sessions_of_shutdown",
    "It would say at each restart that the current task is interrupted, which it is not.",
)
GATEWAY_APPROVAL = _gateway("tools.approval:resolve_gateway_approval", "Hears the buttons of an approval.")
GATEWAY_CHOICE = _gateway("tools.clarify_gateway:resolve_gateway_clarify", "Hears the buttons of a question.")
# These are python-telegram-bot's public methods, and it is installed only where Telegram is used.
_telegram = partial(_gateway, only_with="telegram")
TELEGRAM_START = _telegram("telegram.ext:Application.start", "Adds the handler of Retinue's buttons.")
TELEGRAM_MENU = _telegram("telegram.ext:ExtBot.set_my_commands", "Offers only the commands that work.")
TELEGRAM_POLLING = _telegram(
    "telegram.ext:Updater.start_polling", "Hermes would drop the messages that came while it was starting."
)
TELEGRAM_UPDATES = _telegram(
    "telegram.ext:ExtBot.get_updates", "Hermes calls itself connected through an outage or a revoked token."
)


def missing(*, in_gateway: bool = False) -> list[Patch]:
    rows = (row for row in globals().values() if isinstance(row, Patch) and row.in_gateway == in_gateway)
    return [row for row in rows if row.is_missing()]
