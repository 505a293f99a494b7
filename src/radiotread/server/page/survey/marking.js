// "I am here".

import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { change, state } from "../core/state.js";
import { button, field, fields, menu, note, warning } from "../core/widgets.js";
import { count, duration } from "../core/words.js";
import { LEAST_PLACES, lastRemark, mapProgress } from "../maintain/jobs.js";
import { floorOnView } from "../plan/floors.js";
import { pickPlace } from "../plan/picking.js";
import { isSilent, liveDevices, nameOf } from "../watch/devices.js";

let room = "";

export function markingCard() {
  const devices = liveDevices();
  // A contributor sees only their own devices. The admin sees everyone's, so none is chosen for them.
  if (!state.device && !state.admin && devices.length === 1) change({ device: devices[0].device });
  const chosen = devices.find(({ device }) => device === state.device);
  const options = [
    ...(chosen ? [] : [[state.device ?? "", state.device ? `${state.device} (not sending)` : "Choose…"]]),
    ...devices.map((one) => [one.device, nameOf(one)]),
  ];
  const running = state.data.marks?.marks.find(
    ({ device, seconds_left }) => device === state.device && seconds_left > 0,
  );
  const oninput = ({ target }) => {
    room = target.value;
    change();
  };
  return h(
    "section.card",
    { "aria-label": "Mark a place" },
    fields(
      menu("Device", options, {
        value: state.device ?? "",
        onchange: ({ target }) => change({ device: target.value }),
      }),
      field(floorOnView() ? "Room (optional)" : "Room", { value: room, oninput, maxlength: 200, list: "room-names" }),
    ),
    h(
      "datalist",
      { id: "room-names" },
      state.data.rooms?.rooms.map((one) => h("option", { value: one.room })),
    ),
    fields(
      button("I am here", () => mark(chosen), {
        class: "primary large grow",
        disabled: !chosen || Boolean(state.trouble),
      }),
      running && button("Stop", stop, { class: "large" }),
    ),
    advice(chosen, running),
  );
}

function advice(chosen, running) {
  if (state.trouble) return null;
  if (!liveDevices().length && !state.device) {
    return note(
      "No device is sending. ",
      state.admin ? "Connect one under Set up." : "Start scanning in the phone's app.",
    );
  }
  if (!state.device) return note("Choose the device that you are carrying.");
  if (!chosen) return warning(`${state.device} is not sending. Check that its app is scanning.`);
  const counting =
    running &&
    h(
      "p.counting",
      {},
      h("b", {}, `Stay there for ${Math.ceil(chosen.labelling_s || running.seconds_left)} s`),
      ` · ${count(running.scans, "scan")} so far`,
    );
  const silence = isSilent(chosen) && warning(`${nameOf(chosen)} has sent nothing for ${duration(chosen.age_s)}.`);
  // Until there are enough marks, the lack of a map needs no other reason.
  const stuck = !state.data.venue.version && state.data.marks?.marks.length >= LEAST_PLACES && lastRemark();
  return [counting || note(stuck || mapProgress()), silence];
}

async function mark({ device }) {
  const name = room.trim();
  if (!floorOnView() && !name)
    throw new Error("Name the room first. With a floor plan, you could tap the place instead.");
  const picked = floorOnView() ? await pickPlace(`Tap where you stand${name && ` in ${name}`}.`) : {};
  if (!picked) return;
  await call("POST", "/label", { body: { device, room: name || null, ...picked.place }, stamp: picked.stamp });
  room = ""; // the next place may be in another
}

const stop = () => call("POST", "/label", { body: { device: state.device, seconds: 0 } });
