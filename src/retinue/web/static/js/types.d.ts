// The server's objects, events and routes, as far as the web app uses them. Only the type checker reads this.
// Times are seconds since 1970. An author is "user", "guest", "retinue", "hermes", "@bot", or "user@machine".

// Bots and rooms

/** The start of a chat's newest message. */
export interface LastMessage {
  author: string;
  text: string;
  at: number;
}

/** What the roster shows of a chat. */
export interface ChatSummary {
  unread: number;
  last: LastMessage | null;
}

/** A Hermes profile. On another machine its name is "bot@machine", and it has the optional fields. */
export interface Bot extends ChatSummary {
  name: string;
  /** It stays through a rename, and a later bot of the same name has another. */
  id: string;
  title: string;
  description: string;
  model: string;
  provider: string;
  pinned_model: boolean;
  problem: string;
  activity: "idle" | "queued" | "held" | "running" | "waiting";
  awake: boolean;
  handle?: string;
  machine?: string;
  online?: boolean;
  seen?: number | null;
}

/** A bot with what only its settings show. */
export interface BotDetails extends Bot {
  cwd?: string;
  worktree?: boolean;
  /** It is null if the bot's machine cannot be asked for it. */
  soul: string | null;
}

/** A bot that has just been made, and what became of its source's keys. */
export interface CreatedBot {
  bot: Bot;
  copied_keys: string[];
  keys_left_out: string[];
  shared_logins: string[];
}

export type AbilityKind = "skills" | "toolsets" | "mcp_servers";

/** A skill, a toolset or an MCP server. */
export interface Ability {
  name: string;
  description: string;
  enabled: boolean;
}

/** The abilities to turn on or off, by kind and name. */
export type AbilityChanges = Partial<Record<AbilityKind, Record<string, boolean>>>;

/** The fields of a bot to set. The last five are for a new bot only. */
export interface BotChanges extends AbilityChanges {
  title?: string;
  description?: string;
  soul?: string;
  cwd?: string;
  worktree?: boolean;
  model?: string;
  provider?: string;
  base_url?: string;
  key?: string;
  name?: string;
  machine?: string | null;
  clone_from?: string | null;
  empty?: boolean;
  copy_keys?: boolean;
}

export type MemberState =
  | Exclude<TurnState, "done" | "interrupted">
  | "capped"
  | "over_budget"
  | "not_addressed"
  | "replied"
  | "passed";

/** A bot in a room, with why it speaks or is silent. */
export interface Member {
  name: string;
  state: MemberState;
  detail: string;
  turn: string | null;
}

/** A chat of several bots. Its id begins with "room:". */
export interface Room extends ChatSummary {
  id: string;
  name: string;
  members: Member[];
  max_rounds: number;
  max_messages: number;
  activity: "idle" | "queued" | "capped" | "running" | "waiting";
  request: string | null;
}

/** The fields of a room that the person sets. */
export interface RoomChanges {
  name?: string;
  members?: string[];
  add?: string[];
  remove?: string[];
  max_rounds?: number | null;
  max_messages?: number | null;
}

/** How a bot or a room shows in the roster. The server calls it a look. */
export interface Appearance {
  id: string;
  /** Counts up from the first bot, and decides the colour. */
  number: number;
  pinned: 0 | 1;
  hidden: 0 | 1;
  section: string;
  /** A digest of the uploaded picture, or empty. */
  picture: string;
}

/** The fields of an appearance that the person sets. */
export interface AppearanceChanges {
  pinned?: boolean;
  hidden?: boolean;
  section?: string;
}

/** One of a bot's Hermes sessions, other than its Bot Chat. */
export interface Session {
  id: string;
  title: string | null;
  preview: string;
  source: string;
  started: number;
  messages: number;
}

/** What an entry of a bot's memory is about: its work, or the person. */
export type MemoryTarget = "memory" | "user";

/** How full the model's window was at a chat's last call, in tokens. */
export interface ContextUse {
  tokens: number;
  estimated: boolean;
  window: number;
  parts: { name: string; title: string; tokens: number }[];
  saved: number;
}

// Chats and turns

/** A file that the person has uploaded. */
export interface Attachment {
  id: string;
  name: string;
  image: boolean;
  /** Of an audio file: what is said in it, or else why that is not known. */
  transcript?: string | null;
  problem?: string | null;
}

/** A slash command. `argument` says what may follow its name. */
export interface Command {
  name: string;
  argument: string;
  description: string;
  is_skill: boolean;
}

/** A file that a bot has made. */
export interface BotFile {
  name: string;
  image: boolean;
  path: string;
  size: number;
  at: number;
}

/** An entry's Markdown as HTML, and the bot's files that it names. `html` is null for plain text. */
export interface Rendering {
  html: string | null;
  files: BotFile[];
}

/** One line of a chat. It has its rendering when it comes in a page, but not when it comes as an event. */
export interface Entry extends Partial<Rendering> {
  id: number;
  chat: string;
  turn: string | null;
  role: "user" | "assistant" | "tool" | "notice";
  author: string;
  text: string;
  at: number;
  data: {
    /** Of a message: the kind of its turn, and its files. */
    kind?: string;
    attachments?: Attachment[];
    /** Of a tool call: the tool, and its arguments as JSON. */
    name?: string;
    arguments?: string;
    /** Of a notice: how its turn ended. */
    state?: TurnState | "capped";
    reason?: string;
  };
}

export type TurnState =
  "queued" | "held" | "running" | "waiting" | "done" | "failed" | "interrupted" | "stopped";

/** A message to a bot, and what became of it. */
export interface Turn {
  seq: number;
  id: string;
  bot: string;
  chat: string;
  kind: string;
  author: string;
  text: string;
  parent: string | null;
  request: string;
  key: string | null;
  state: TurnState;
  reason: string;
  detail: string;
  reply: string;
  created: number;
  started: number | null;
  finished: number | null;
  data: {
    attachments?: Attachment[];
    room?: string;
    retry?: unknown;
    replaces?: string;
    steer?: boolean;
    /** The running turn that the message has joined, and how many parts that had by then. */
    joined?: string;
    after_parts?: number;
    answered?: unknown;
    gathered?: boolean;
    waiting_for?: string[];
  };
}

/** Some consecutive entries of a chat. `more` says that older ones exist, and `newer` that newer ones do. */
export interface ChatPage {
  seq: number;
  entries: Entry[];
  turns: Turn[];
  more: boolean;
  newer: boolean;
}

export interface LiveText {
  type: "text";
  text: string;
}

export interface LiveTool {
  type: "tool";
  name: string;
  preview: string;
  done: boolean;
}

/** What a running turn has said and done so far. */
export interface LiveTurn {
  turn: string;
  parts: (LiveText | LiveTool)[];
}

/** A message that a search found, cut to the part around the first word. */
export type SearchHit = Pick<Entry, "id" | "chat" | "author" | "text" | "at">;

// The inbox

export interface Question {
  id: string;
  question: string;
  choices: string[];
}

/** Something that needs the person. */
export interface InboxItem {
  id: string;
  kind: string;
  title: string;
  text: string;
  bot: string;
  chat: string;
  turn: string | null;
  open: boolean;
  created: number;
  actions: string[];
  data: {
    ask?: string;
    command?: string;
    description?: string;
    choices?: string[];
    questions?: Question[];
    machine?: string;
  };
}

// Spending

/** The totals of some model calls. The cost is in dollars, and null where a price is unknown. */
export interface Spending {
  calls: number;
  tokens: number;
  fresh: number;
  cached: number;
  output: number;
  /** How many of the tokens the provider did not report. */
  estimated: number;
  cost: number | null;
}

/** The owner's price for a model, in dollars for a million tokens. */
export interface Price {
  model: string;
  input: number | null;
  cached: number | null;
  output: number | null;
}

/** The totals of a request, which is one message and all the turns that it caused. */
export interface TraceSummary
  extends Spending,
    Pick<Turn, "id" | "chat" | "kind" | "text" | "state" | "created"> {
  turn_count: number;
  working: string[];
  waits: { bot: string; teammates: string[] }[];
  seconds: number;
}

/** A turn with its place in a trace. `seconds` is null until it starts. */
export interface TraceTurn extends Turn, Spending {
  depth: number;
  seconds: number | null;
}

/** A request with its turns in the order of a tree. */
export interface Trace extends TraceSummary {
  turns: TraceTurn[];
}

/** The totals of some days. `unknown` says that the cost leaves out days with unknown prices. */
export interface UsageTotal extends Spending {
  unknown: boolean;
}

/** One bot's totals, and its colour in the chart. */
export interface BotUsage extends UsageTotal {
  bot: string;
  colour: number;
}

/** One day's tokens, by colour. */
export interface DayUsage {
  day: string;
  tokens: number[];
}

export interface UsageReport {
  total: UsageTotal;
  days: DayUsage[];
  bots: BotUsage[];
}

/** A bot's own daily budget. */
export interface Budget {
  bot: string;
  tokens: number | null;
  usd: number | null;
}

// Routines

/** A task that a bot does on a schedule. */
export interface Routine {
  id: string;
  bot: string;
  name: string;
  prompt: string;
  schedule: string;
  timezone: string;
  state: "scheduled" | "paused" | "completed";
  remember: boolean;
  room?: string | null;
  deliver?: string;
  next: number[];
  last: RoutineRun | null;
}

export interface Webhook {
  url: string;
  secret: string;
}

/** A routine that has just been saved. It has `webhook` if it has just got one. */
export interface SavedRoutine extends Routine {
  webhook: Webhook | null;
}

/** The fields of a routine that the person sets. */
export interface RoutineChanges extends Partial<Pick<Routine, "name" | "prompt" | "schedule" | "remember">> {
  timezone?: string;
  paused?: boolean;
}

/** One run of a routine, or the record of `missed` times at which it did not run. */
export interface RoutineRun extends Spending {
  id: string;
  bot: string;
  routine: string;
  cause: "schedule" | "catch_up" | "manual" | "webhook";
  state: TurnState | "missed";
  due: number;
  started: number | null;
  finished: number | null;
  detail: string;
  result: string;
  delivery: "none" | "pending" | "delivered" | "silent";
  delivery_detail: string;
  missed: number;
  denied: string[];
}

/** How the server reads a schedule. */
export interface SchedulePreview {
  timezone: string;
  next: number[];
  note: string;
}

// Machines

/** Another machine that this one reaches. `kind` is null until it has answered. */
export interface Machine {
  name: string;
  url: string;
  ssh: string | null;
  in_fleet: boolean;
  kind: string | null;
  state: "connecting" | "online" | "slow" | "offline" | "refused";
  problem: string;
  seen: number | null;
  bots: number;
  may: { message: boolean; manage: boolean; approve: boolean };
  missing: string[];
}

/** How to reach a machine and sign in to it. `bots` holds the keys of Hermes profiles, by name. */
export interface MachineChanges {
  url?: string;
  ssh?: string;
  password?: string;
  manage?: boolean;
  key?: string;
  manage_key?: string;
  bots?: Record<string, string>;
}

/** This machine's fleet. `members` are the other ones, and `shared` is null if all bots are. */
export interface Fleet {
  name: string;
  hub: string;
  addresses: string[];
  state: "connecting" | "connected" | "offline" | "standby" | "copy" | "removed";
  problem: string;
  shared: string[] | null;
  members: FleetMember[];
  invitations: { name: string; expires: number }[];
}

export interface FleetMember {
  name: string;
  online: boolean;
  /** Whether it may manage this machine. */
  manages: boolean;
  problem: string;
}

/** Where a new fleet's NATS server is: at this machine's `address`, or at an existing `url`. */
export interface NewFleet {
  address?: string;
  url?: string;
  authority?: string;
}

/** A key that another machine holds for this one. */
export interface MachineKey {
  name: string;
  scope: "message" | "manage";
  created: number;
  used: number | null;
}

// Settings

/** A provider of models. `login` is the command that signs in to one that takes no key. */
export interface Provider {
  id: string;
  name: string;
  model: string;
  login: string | null;
}

/** The main profile's model, and the providers that Hermes knows. */
export interface ModelSettings {
  connected: boolean;
  provider: string;
  model: string;
  base_url: string;
  providers: Provider[];
}

export interface Settings {
  awake_bots: number | null;
  idle_minutes: number;
  max_hops: number;
  max_turns: number;
  request_tokens: number | null;
  request_usd: number | null;
  daily_tokens: number | null;
  daily_usd: number | null;
  unwatched_request_tokens: number;
  unwatched_daily_tokens: number;
  notices: string | null;
  quiet_hours: string | null;
  public_url: string | null;
  timezone: string | null;
}

/** Whether and how a bot answers in a messenger. */
export interface Account {
  platform: string;
  title: string;
  on: boolean;
  state: "off" | "starting" | "connected" | "stopping" | "restart_needed" | "failed";
  detail: string;
  has_token: boolean;
  username: string | null;
  users: string[];
  open_to_all: boolean;
  owner: string | null;
  gateway: { pid: number; ours: boolean } | null;
}

/** A bot's accounts on messengers, and its plugins. */
export interface Channels {
  bot: string;
  telegram: Account;
  discord: Account;
  slack: Account;
  others: Account[];
  stickers: boolean;
  research: boolean;
}

/** A signed-in browser. Its name is its user agent. */
export interface Device {
  id: string;
  name: string;
  seen: number;
  current: boolean;
}

/** All that every screen needs, as of the event `seq`. */
export interface Snapshot {
  seq: number;
  bots: Bot[];
  rooms: Room[];
  looks: Appearance[];
  inbox: InboxItem[];
  machines: Machine[];
}

// Skills, MCP servers and teams

/** Something that Hermes' scan of a skill objects to. */
export interface Finding {
  severity: string;
  file: string;
  line: number;
  description: string;
}

export interface NewSkill {
  source?: string;
  files?: Record<string, string>;
  replace?: boolean;
  accept?: boolean;
}

export interface McpServer {
  name: string;
  line: string;
  enabled: boolean;
  variables: string[];
  missing: string[];
  problem: string;
}

type Described = { name: string; description: string };
type McpTools = { name: string; tools: Described[] };
type NewMcpServer = { name: string; server: string; env?: object; headers?: object; test: boolean };

export type Starter = Described & { id: string };
export type TeamImport = { text?: string; starter?: string; folder?: string; tools?: boolean };

/** A bot of a team file, under its name here and with only the parts that it lacks. */
export interface PlannedBot {
  is_new: boolean;
  entry: Described & {
    title: string;
    soul: string;
    model: string;
    project: string | null;
    toolsets: Record<string, boolean>;
    skills: string[];
    routines: { name: string; schedule: string; prompt: string }[];
  };
  servers: { name: string; runs: string }[];
}

interface TeamPlan extends Described {
  bots: PlannedBot[];
  rooms: { is_new: boolean; entry: { name: string; members: string[] } }[];
  notes: string[];
  is_empty: boolean;
}

// Events

type Empty = Record<string, never>;

/** The data of each event that the server sends. */
interface ServerEvents {
  bot: Bot;
  "bot.removed": { name: string };
  "bot.renamed": { old: string; new: string };
  storage: { problem: string };
  safeguards: { problem: string };
  room: Room;
  "room.removed": { id: string };
  look: Appearance;
  chat: ChatSummary & { id: string };
  "chat.reset": { id: string };
  entry: Entry;
  turn: Turn;
  live: LiveTurn;
  delta: { turn: string; text: string };
  ask: { id: string };
  inbox: InboxItem;
  spent: { bot: string; request: string | null };
  budget: { bot: string };
  routine: Routine;
  "routine.removed": { bot: string; id: string };
  "routine.run": RoutineRun;
  machine: Machine;
  "machine.removed": { name: string };
  keys: { keys: MachineKey[] };
  fleet: Record<string, never>;
  channels: Channels;
  settings: Settings;
  reset: Empty;
  ready: Empty;
  ping: Empty;
}

/** The events that arise in the page itself. They have no data. */
export type PageEventType = "connected" | "offline" | "route" | "layout" | "outbox" | "draft" | "tick";

export type EventData = ServerEvents & Record<PageEventType, Empty>;
export type EventType = keyof EventData;

/** An event. Only those in the server's log have a `seq`. With `more`, another follows at once. */
export type AppEvent = {
  [T in EventType]: { type: T; data: EventData[T]; seq?: number; more?: boolean };
}[EventType];

// Routes

type Id = { id: string };
type Name = { name: string };
type RoutineId = { bot: string; id: string };
type SkillName = Name & { skill: string };
type ServerName = Name & { server: string };
type Body<T> = { body: T };

/**
 * The routes under /api, each as a function from its input to its answer. `body` is the request's body. The
 * other fields of an input fill the path's placeholders, and those left over make the query.
 */
export interface Routes {
  "GET /signin": () => { has_password: boolean };
  "POST /signin": (input: Body<{ code?: string; password?: string }>) => unknown;
  "PUT /password": (input: Body<{ current: string; password: string }>) => unknown;
  "GET /devices": () => { devices: Device[] };
  "DELETE /devices/{id}": (input: Id) => unknown;
  "POST /backups": () => { name: string; size: number; problems: string[] };

  "POST /bots": (input: Body<BotChanges>) => CreatedBot;
  "GET /bots/{name}": (input: Name) => BotDetails;
  "PATCH /bots/{name}": (input: Name & Body<BotChanges>) => unknown;
  "DELETE /bots/{name}": (input: Name) => unknown;
  "POST /bots/{name}/duplicate": (input: Name) => CreatedBot;
  "PATCH /bots/{name}/budget": (
    input: Name & Body<{ tokens?: string | null; usd?: string | null }>,
  ) => Omit<Budget, "bot">;
  "GET /bots/{name}/memory": (input: Name) => Record<MemoryTarget, string[]>;
  "PATCH /bots/{name}/memory": (
    input: Name & Body<{ target: MemoryTarget; old: string; new: string }>,
  ) => unknown;
  "GET /chats/{id}/context": (input: { id: string }) => ContextUse;
  "GET /bots/{name}/sessions": (input: Name) => { sessions: Session[] };
  "POST /bots/{name}/sessions": (input: Name & Body<{ session?: string }>) => { chat: string };
  "GET /bots/{name}/channels": (input: Name) => Channels;
  "PATCH /bots/{name}/channels": (input: Name & Body<{ stickers?: boolean; research?: boolean }>) => unknown;
  "PUT /bots/{name}/messengers/{platform}": (
    input: Name & { platform: string; body: { token: string | null; users?: string; owner?: string } },
  ) => Channels;
  "DELETE /bots/{name}/messengers/{platform}": (
    input: Name & { platform: string; forget?: boolean },
  ) => Channels;
  "GET /skill-hub": (input: { query: string }) => {
    skills: (Described & { source: string; trust: string })[];
  };
  "GET /bots/{name}/skills": (input: Name) => { skills: Ability[] };
  "POST /bots/{name}/skills": (input: Name & Body<NewSkill>) => {
    name: string;
    outcome: "added" | "taken" | "doubtful" | "blocked";
    findings: Finding[];
  };
  "GET /bots/{name}/skills/{skill}": (input: SkillName) => {
    text: string;
    folder: string;
    files: string[];
    source: string;
  };
  "POST /bots/{name}/skills/{skill}/test": (input: SkillName) => {
    problem: string;
    verdict: string;
    findings: Finding[];
  };
  "DELETE /bots/{name}/skills/{skill}": (input: SkillName) => unknown;
  "GET /bots/{name}/mcp-servers": (input: Name) => { servers: McpServer[] };
  "POST /bots/{name}/mcp-servers": (input: Name & Body<NewMcpServer>) => McpTools;
  "POST /bots/{name}/mcp-servers/{server}/test": (input: ServerName) => McpTools;
  "PATCH /bots/{name}/mcp-servers/{server}": (
    input: ServerName & Body<{ keys: Record<string, string> }>,
  ) => unknown;
  "DELETE /bots/{name}/mcp-servers/{server}": (input: ServerName) => unknown;
  "GET /teams/starters": () => { starters: Starter[] };
  "POST /teams/export": (input: Body<{ bots: string[] }>) => { text: string; notes: string[] };
  "POST /teams/preview": (input: Body<TeamImport>) => TeamPlan;
  "POST /teams/import": (input: Body<TeamImport>) => { bots: string[]; notes: string[] };
  "GET /abilities": (input: { bot: string } | { machine: string }) => Record<AbilityKind, Ability[]>;

  "POST /rooms": (input: Body<RoomChanges>) => Room;
  "PATCH /rooms/{id}": (input: Id & Body<RoomChanges>) => Room;
  "DELETE /rooms/{id}": (input: Id) => unknown;
  "POST /rooms/{id}/continue": (input: Id) => unknown;

  "POST /chats/{id}/messages": (
    input: Id &
      Body<{ text: string; key?: string; attachments?: string[]; replaces?: string }> & {
        signal?: AbortSignal;
      },
  ) => unknown;
  "GET /chats/{id}/commands": (input: Id) => { commands: Command[] };
  "POST /chats/{id}/transcripts": (
    input: Id & Body<{ upload: string }> & { signal: AbortSignal },
  ) => Attachment;
  "POST /chats/{id}/read": (input: Id) => unknown;
  "POST /chats/{id}/stop": (input: Id) => unknown;
  "POST /uploads": (input: Name & Body<Blob> & { signal: AbortSignal }) => Attachment;
  "POST /turns/{id}/continue": (input: Id) => unknown;
  "POST /turns/{id}/retry": (input: Id) => unknown;
  "POST /turns/{id}/steer": (input: Id) => unknown;
  "POST /turns/{id}/stop": (input: Id) => unknown;
  "POST /turns/{id}/stop-task": (input: Id) => unknown;

  "POST /asks/{id}": (input: Id & Body<{ choice: string }>) => unknown;
  "POST /inbox/retry": () => unknown;
  "POST /inbox/{id}": (input: Id & Body<{ action: string; answers?: Record<string, string> }>) => unknown;
  "POST /notices/test": () => unknown;
  "POST /notices/seen": (input: Body<{ items: string[] }>) => unknown;
  "GET /notices/mutes": () => { mutes: { bot: string; routine: string }[] };
  "PUT /notices/mutes": (input: Body<{ bot: string; routine: string; muted: boolean }>) => unknown;
  "GET /notices/push": () => { public_key: string; subscribed: boolean };
  "PUT /notices/push": (input: Body<PushSubscriptionJSON>) => unknown;
  "DELETE /notices/push": () => unknown;
  "GET /traces": (input: { limit: number }) => { traces: TraceSummary[] };
  "GET /traces/{id}": (input: Id) => Trace;
  "GET /prices": () => { prices: Price[]; unpriced: string[] };
  "PUT /prices": (input: Body<Price>) => unknown;
  "GET /usage": (input: { days: number }) => { budgets: Budget[] };

  "GET /routines": () => { routines: Routine[]; problems: Record<string, string> };
  "GET /bots/{bot}/routines": (input: { bot: string }) => { routines: Routine[] };
  "POST /bots/{bot}/routines": (input: { bot: string } & Body<RoutineChanges>) => SavedRoutine;
  "PATCH /bots/{bot}/routines/{id}": (input: RoutineId & Body<RoutineChanges>) => SavedRoutine;
  "POST /bots/{bot}/routines/{id}/webhook": (input: RoutineId & Body<{ rotate: boolean }>) => Webhook;
  "PUT /bots/{bot}/routines/timezone": (input: { bot: string } & Body<{ timezone: string }>) => unknown;
  "DELETE /bots/{bot}/routines/{id}": (input: RoutineId) => unknown;
  "POST /bots/{bot}/routines/{id}/run": (input: RoutineId) => unknown;
  "POST /bots/{bot}/routines/{id}/stop": (input: RoutineId) => unknown;
  "GET /bots/{bot}/routines/{id}/runs": (input: RoutineId & { limit: number }) => {
    runs: RoutineRun[];
    more: boolean;
  };
  "GET /bots/{bot}/schedule": (input: {
    bot: string;
    text: string;
    timezone: string;
    routine: string;
  }) => SchedulePreview;

  "POST /machines": (input: Body<Name & MachineChanges>) => unknown;
  "DELETE /machines/{name}": (input: Name) => unknown;
  "POST /machines/{name}/unlock": (input: Name & Body<{ password: string }>) => unknown;
  "GET /fleet": () => { fleet: Fleet | null };
  "POST /fleet": (input: Body<Name & NewFleet & Pick<Fleet, "shared">>) => unknown;
  "DELETE /fleet": () => { hub_knows: boolean };
  "POST /fleet/join": (input: Body<{ token: string } & Pick<Fleet, "shared">>) => unknown;
  "POST /fleet/resume": (input: Body<{ address?: string }>) => unknown;
  "POST /fleet/invitations": (input: Body<Name>) => { token: string; expires: number };
  "DELETE /fleet/members/{name}": (input: Name) => unknown;
  "PUT /fleet/shared": (input: Body<Pick<Fleet, "shared">>) => unknown;
  "PUT /fleet/managers/{name}": (input: Name) => unknown;
  "DELETE /fleet/managers/{name}": (input: Name) => unknown;
  "GET /keys": () => { keys: MachineKey[] };
  "POST /keys": (input: Body<{ name: string; scope: string }>) => { key: string };
  "DELETE /keys/{name}/{scope}": (input: Pick<MachineKey, "name" | "scope">) => unknown;

  "GET /model": () => ModelSettings;
  "PUT /model": (
    input: Body<{ provider?: string; model?: string; key?: string; base_url?: string }>,
  ) => ModelSettings & { reply: string };
  "GET /settings": () => { values: Settings };
  "PATCH /settings": (input: Body<Partial<Record<keyof Settings, string | null>>>) => { values: Settings };
  "GET /status": () => { hermes: string; places: number };

  "GET /web/home": () => Snapshot;
  "GET /web/version": () => { version: string };
  "GET /web/chat": (input: Id & { at?: string; before?: number; after?: number }) => ChatPage;
  "POST /web/dress": (input: Body<number[]>) => Record<number, Rendering | undefined>;
  "POST /web/wake": (input: Id) => unknown;
  "GET /web/search": (input: { q: string; before?: number }) => { hits: SearchHit[]; more: boolean };
  "POST /web/dismiss": (input: Body<string[]>) => unknown;
  "PATCH /web/look": (input: Id & Body<AppearanceChanges>) => unknown;
  "PUT /web/picture": (input: Id & Body<Blob>) => unknown;
  "DELETE /web/picture": (input: Id) => unknown;
  "GET /web/bots/{name}/files": (input: Name) => { files: BotFile[] };
  "GET /web/usage": (input: { days: number; day: string }) => UsageReport;
  "POST /web/phone-link": () => { link: string; squares: boolean[][] };
}
