// Gives a bot or a room a picture in place of its drawn face.

import { avatar } from "../app/faces.js";
import { on, state } from "../app/state.js";
import { put, remove, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { action } from "../lib/widgets.js";

const SIDE = 192;

/** The middle of the picture as a small PNG, without whatever else its file holds, such as a location. */
async function square(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read. Choose a PNG or a JPEG.`);
  });
  const canvas = new OffscreenCanvas(SIDE, SIDE);
  const side = Math.min(image.width, image.height);
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(image, (image.width - side) / 2, (image.height - side) / 2, side, side, 0, 0, SIDE, SIDE);
  return canvas.convertToBlob();
}

export function pictureChooser(id, signal) {
  const path = url`/web/picture?id=${id}`;
  const element = h("div.buttons.portrait");
  const chooser = h("input", { type: "file", accept: "image/*", hidden: true });
  chooser.addEventListener("change", async () => {
    const [file] = chooser.files;
    chooser.value = "";
    if (file) await put(path, await square(file));
  });
  const draw = () =>
    fill(
      element,
      avatar(id, "large"),
      chooser,
      action("Upload a picture", () => chooser.click()),
      state.looks.get(id)?.picture && action("Remove it", () => remove(path), "quiet"),
    );
  on(["look"], draw, signal);
  return draw();
}
