// The tags that receivers hear. Only adopted ones are followed.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { state } from "../core/state.js";
import { button, buttons, card, list, nameField, note, row } from "../core/widgets.js";
import { duration, joined } from "../core/words.js";

const tagRow = ({ id, name }, signal, ...actions) =>
  row({ key: id, title: name || id, detail: joined(name && id, signal) }, actions);

export function tagsCard() {
  const { tags = [], heard = [] } = state.data.tags ?? {};
  const adoptedRow = (tag) =>
    tagRow(
      tag,
      tag.age_s === null ? "not heard" : `heard ${duration(tag.age_s)} ago`,
      button("Rename", () => adopt(tag, "Rename")),
      button("Remove", () => remove(tag)),
    );
  const heardRow = (tag) =>
    tagRow(
      tag,
      `${Math.round(tag.rss_dbm)} dBm at ${tag.receiver}`,
      button("Adopt", () => adopt(tag, "Adopt")),
    );
  return card(
    { title: "Tags", status: joined(`${tags.length} adopted`, heard.length && `${heard.length} more heard`) },
    note("Receivers hear the neighbours too, so only the tags that you adopt are stored and followed."),
    list("Adopted tags", tags, adoptedRow),
    heard.length > 0 && [
      h("h3", {}, "Heard, loudest first"),
      note("Hold a tag next to a receiver to bring it to the top."),
    ],
    list("Heard tags", heard, heardRow),
    buttons(button("Adopt by id", () => adopt({}, "Adopt"))),
  );
}

const adopt = (tag, yes) =>
  ask({
    title: `${yes} ${tag.id ?? "a tag"}`,
    body: [
      !tag.id && nameField("Its id", { name: "id" }),
      nameField("Name (optional)", { value: tag.name, required: false }),
    ],
    yes,
    submit: ({ id = tag.id, name }) => call("PUT", path`/tags/${id}`, { body: name ? { name } : {} }),
  });

const remove = ({ id, name }) =>
  ask({
    title: `Stop following ${name || id}?`,
    text: "Home Assistant loses its sensor. To delete what is stored of it, see Stored data under Maintain.",
    yes: "Remove",
    danger: true,
    submit: () => call("DELETE", path`/tags/${id}`),
  });
