// Gives a bot or a room a picture in place of its drawn face.

import { avatar } from "../app/avatars.js";
import { on, state } from "../app/state.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { textButton } from "../lib/widgets.js";

const PICTURE_PX = 192;

/**
 * Makes a small PNG of a picture's middle, without whatever else its file holds, such as a location.
 * @param {File} file
 */
async function cropToSquare(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read. Choose a PNG or a JPEG.`);
  });
  const canvas = new OffscreenCanvas(PICTURE_PX, PICTURE_PX);
  const side = Math.min(image.width, image.height);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot scale pictures. Choose the picture in another browser.");
  context.imageSmoothingQuality = "high";
  context.drawImage(
    image,
    (image.width - side) / 2,
    (image.height - side) / 2,
    side,
    side,
    0,
    0,
    PICTURE_PX,
    PICTURE_PX,
  );
  return canvas.convertToBlob();
}

/**
 * Shows an avatar with the buttons that upload and remove its picture.
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function pictureChooser(id, signal) {
  const element = h("div.buttons.portrait");
  const chooser = h("input", { type: "file", accept: "image/*", hidden: true });
  chooser.addEventListener("change", async () => {
    const [file] = chooser.files ?? [];
    chooser.value = "";
    if (file) await api("PUT /web/picture", { id, body: await cropToSquare(file) });
  });
  const draw = () =>
    fill(
      element,
      avatar(id, "large"),
      chooser,
      textButton("Upload a picture", () => chooser.click()),
      state.appearances.get(id)?.picture &&
        textButton("Remove it", () => api("DELETE /web/picture", { id }), "quiet"),
    );
  on(["look"], draw, signal);
  return draw();
}
