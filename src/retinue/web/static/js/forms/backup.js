// Makes a backup, and downloads it.

import { api, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { countOf, fileSize } from "../lib/format.js";
import { form, section } from "./fields.js";

const PROBLEMS_SHOWN = 5;

/** Shows the part of the settings that makes a backup. */
export function backupSection() {
  const result = h("p.note");
  async function run() {
    fill(result);
    const { name, size, problems } = await api("POST /backups");
    const link = h("a", { href: url`/api/backups/${name}`, download: name }, name);
    fill(result, link, ` (${fileSize(size)}) can be downloaded for an hour.`);
    link.click();
    if (problems.length) {
      const some = problems.slice(0, PROBLEMS_SHOWN).join("; ");
      throw new Error(`The backup lacks ${countOf(problems.length, "file")}. ${some}.`);
    }
  }
  return section(
    "Backup",
    "One file with every bot, chat, room and routine. It holds your keys too, so keep it private. `retinue restore` brings it back, here or on another machine.",
    form({ submit: "Download a backup", busy: "Making the backup…", run }, result),
  );
}
