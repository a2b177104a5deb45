// The server's settings.

import { MAIN_BOT } from "../app/contacts.js";
import { state } from "../app/state.js";
import { backupSection } from "../forms/backup.js";
import { deviceSection } from "../forms/devices.js";
import { section } from "../forms/fields.js";
import { notificationSection } from "../forms/notifications.js";
import { valuesForm } from "../forms/values.js";
import { api, TIMEZONE } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { loadInto, pageLayout, textButton, toast } from "../lib/widgets.js";

/** @import { ValueField } from "../forms/values.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Settings } from "../types.js" */

/** @typedef {ValueField<keyof Settings>} SettingField */

/**
 * Some settings that are saved together.
 * @typedef {{ title: string, about: string, beside?: () => Child, settings: SettingField[] }} SettingGroup
 */

const REQUIRED = { required: true };
const NO_LIMIT = { placeholder: "No limit" };

async function sendTestNotice() {
  await api("POST /notices/test");
  toast("A notice is on its way.");
}

/**
 * Lists the settings in their groups.
 * @param {number} workerSlots How many bots may be awake if that is not set.
 * @returns {SettingGroup[]}
 */
const groups = (workerSlots) => [
  {
    title: "Time zone",
    about: "Bots, new routines and daily budgets follow it. The routines that you have keep their times.",
    settings: [
      [
        "timezone",
        "Your time zone",
        { placeholder: TIMEZONE },
        `A zone or its city. This browser is in ${TIMEZONE}.`,
      ],
    ],
  },
  {
    title: "Awake bots",
    about:
      "An awake bot answers at once and takes memory. When this many are busy, other bots wait their turn.",
    settings: [
      ["awake_bots", "Bots awake at once", { placeholder: `${workerSlots}, from free memory` }],
      ["idle_minutes", "Minutes until an idle bot sleeps", REQUIRED],
    ],
  },
  {
    title: "Budgets and limits",
    about:
      "When a budget is used up, the work stops and waits for you in the inbox. A budget in dollars counts only models with a known price.",
    settings: [
      [
        "request_tokens",
        "Tokens for each request",
        NO_LIMIT,
        "A request is all the work that one message causes.",
      ],
      ["request_usd", "Dollars for each request", NO_LIMIT],
      [
        "daily_tokens",
        "Tokens for each bot and day",
        NO_LIMIT,
        "You can give one bot a different budget in its settings.",
      ],
      ["daily_usd", "Dollars for each bot and day", NO_LIMIT],
      [
        "unwatched_request_tokens",
        "Unwatched tokens for each request",
        REQUIRED,
        "Limits messages between bots, rooms and routines, unless you set a budget in tokens above.",
      ],
      [
        "unwatched_daily_tokens",
        "Unwatched tokens for each bot and day",
        REQUIRED,
        "Limits the same work for each day, unless you set a daily budget in tokens above.",
      ],
      ["max_hops", "Longest chain of bot messages", REQUIRED],
      ["max_turns", "Turns for each request", REQUIRED],
    ],
  },
  {
    title: "Notices and address",
    about: "Notices can also go to a messenger that one of your bots is connected to.",
    beside: () => textButton("Send a test notice", sendTestNotice),
    settings: [
      [
        "notices",
        "Channel for notices",
        { placeholder: "telegram" },
        "A name that `hermes send --list` shows. Leave this empty to send none.",
      ],
      [
        "quiet_hours",
        "Quiet hours",
        { placeholder: "22:00-07:00" },
        "Notices are held back during these hours.",
      ],
      [
        "public_url",
        "Public URL",
        { type: "url", placeholder: "https://bots.example.org" },
        "Where your phone reaches Retinue.",
      ],
    ],
  },
];

/**
 * Shows one group of settings as a form.
 * @param {SettingGroup} group
 * @param {Settings} values
 */
function settingsSection({ title, about, beside, settings }, values) {
  /** @param {Record<string, string | null>} body */
  const save = async (body) => (await api("PATCH /settings", { body })).values;
  return section(title, about, valuesForm(settings, values, { submit: "Save", save, beside: beside?.() }));
}

/**
 * Shows the settings.
 * @param {HTMLElement} main
 */
export function show(main) {
  loadInto(pageLayout(main, "Settings"), "the settings", async () => {
    const [{ values }, status] = await Promise.all([api("GET /settings"), api("GET /status")]);
    const model = state.bots.get(MAIN_BOT)?.model;
    return [
      section(
        "Model",
        model ? `Bots use ${model}, unless they have a model of their own.` : "No model is connected yet.",
        h(
          "div.buttons",
          h("a.button.plain", { href: "#/connect" }, model ? "Change the model" : "Connect a model"),
        ),
      ),
      groups(status.places).map((group) => settingsSection(group, values)),
      notificationSection(),
      deviceSection(),
      backupSection(),
      h("p.note", `Running on Hermes ${status.hermes}.`),
    ];
  });
}
