// The options for reading an uploaded file.

import { h } from "../core/dom.js";
import { field, fields, menu, note } from "../core/widgets.js";

const NAMES = {
  device: "Device name",
  rss_unit: "Signal unit",
  not_heard: "Value for not heard",
  floor_height_m: "Floor height (m)",
  time_format: "Time format",
  encoding: "Encoding",
  sheet: "Sheet",
  room_from: "Room names",
  columns: "Columns",
  floor_names: "Floor names",
};
const PAIRS = ["columns", "floor_names"];
const ADVISED = new RegExp(`(?<=set )(${Object.keys(NAMES).join("|")})(?= to )`, "g");
const UNITS = [["", "Find out"], ...["dbm", "negated", "percent", "nmcli"].map((unit) => [unit, unit])];
const typed = {};

export function readingOptions() {
  const pairs = PAIRS.map((name) => [name, typed[name]?.split(",").map((pair) => pair.trim())]);
  return { ...typed, ...Object.fromEntries(pairs) };
}

/** The server's messages advise an option by its parameter: "set time_format to ms". */
export const inThePagesWords = (message) => message.replace(ADVISED, (name) => `the reading option “${NAMES[name]}”`);

export function readingOptionsFields() {
  const bound = (name) => ({
    value: typed[name] ?? "",
    oninput: ({ target }) => Object.assign(typed, { [name]: target.value }),
  });
  const input = (name, placeholder) => field(NAMES[name], { ...bound(name), placeholder });
  return h(
    "details.more",
    {},
    h("summary", {}, "Reading options"),
    h(
      "div.body",
      {},
      note("Leave these empty unless a message asks for one."),
      fields(input("device"), menu(NAMES.rss_unit, UNITS, bound("rss_unit"))),
      fields(input("not_heard"), input("floor_height_m")),
      fields(input("encoding"), input("sheet")),
      menu(
        NAMES.room_from,
        [
          ["", "From the file's content"],
          ["file", "From the file's name"],
        ],
        bound("room_from"),
      ),
      input("time_format", "%d/%m/%Y %H:%M:%S"),
      input("columns", "emitter=AP, rss_dbm=Level"),
      input("floor_names", "LG=-1, M=1"),
    ),
  );
}
