// The server's venues.

import { call, path } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { openVenue, state } from "../core/state.js";
import { button, buttons, card, nameField, note } from "../core/widgets.js";
import { count } from "../core/words.js";

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_ .-]*$/u;

export const venuesCard = () =>
  card(
    { title: "Venues", status: count(state.data.venues.venues.length, "venue") },
    note("Each venue has its own plans, tokens, data and map. The menu at the top changes between them."),
    buttons(button("Add a venue", add)),
  );

async function add() {
  const answer = await ask({
    title: "Add a venue",
    body: nameField("Name", { maxlength: 64 }),
    yes: "Add",
    async submit({ name }) {
      if (!NAME.test(name))
        throw new Error("A name begins with a letter or digit, and may also have spaces, dots and dashes.");
      const same = state.data.venues.venues.find((other) => other.toLowerCase() === name.toLowerCase());
      if (same) throw new Error(`There is already a venue called ${same}.`);
      await call("PUT", path`v1/venues/${name}`);
    },
  });
  if (answer) openVenue(answer.name);
}
