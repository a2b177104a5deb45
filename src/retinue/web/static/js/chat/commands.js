// The slash commands of a chat: the server's, and those that only change what this page shows.

import { ownerOf } from "../app/contacts.js";
import { navigate, settingsLink } from "../app/navigation.js";
import { api } from "../lib/api.js";
import { openSession } from "../roster/actions.js";

/** @import { Dock } from "./dock.js" */
/** @import { Command } from "../types.js" */

/** The commands of one chat. */
export class Commands {
  /**
   * What this page does itself when a command is sent alone.
   * @type {Map<string, () => unknown>}
   */
  actions = new Map();
  /** @type {Command[]} */
  #ofPage = [];
  /** @type {Command[]} */
  #ofServer = [];

  /**
   * @param {string} chat
   * @param {Dock | null} dock A room has none.
   */
  constructor(chat, dock) {
    const owner = ownerOf(chat);
    this.chat = chat;
    // In the outbox it could wait behind an upload.
    this.actions.set("/stop", () => api("POST /chats/{id}/stop", { id: chat }));
    if (dock && chat !== owner)
      for (const name of ["/new", "/reset"]) this.actions.set(name, () => openSession(owner));
    this.#add("/settings", "Open the settings", () => navigate(settingsLink(owner)));
    for (const { name } of dock?.panels ?? [])
      this.#add(`/${name}`, `Show the bot's ${name}`, () => dock?.choose(name));
  }

  /**
   * Adds a command that the server does not have.
   * @param {string} name
   * @param {string} description
   * @param {() => unknown} run
   */
  #add(name, description, run) {
    this.#ofPage.push({ name, description, argument: "", is_skill: false });
    this.actions.set(name, run);
  }

  /** All that are known so far, with the skills last. */
  get all() {
    const own = this.#ofServer.filter(({ is_skill }) => !is_skill);
    return [...own, ...this.#ofPage, ...this.#ofServer.filter(({ is_skill }) => is_skill)];
  }

  /** Fetches the server's. If that fails, they can still be typed in full. */
  async load() {
    const answer = await api("GET /chats/{id}/commands", { id: this.chat }).catch(() => null);
    this.#ofServer = answer?.commands ?? this.#ofServer;
  }
}
